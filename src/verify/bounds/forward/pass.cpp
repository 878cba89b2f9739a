#include "src/verify/bounds/forward/pass.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/vector_products.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier::forward {
namespace {

bool varies(const InputRange& range) { return range.lower != range.upper; }

/// Totals over a layer. One of them is not finite if any of its numbers is not.
struct Totals {
  double centres = 0;
  double spread = 0;
  std::size_t coefficients = 0;

  bool is_too_wide() const {
    return spread > std::max(tuning::forward::widest * centres, tuning::forward::least_spread);
  }
};

/// A zonotope relaxes a ReLU more loosely than CROWN does, which tells once many in a layer are unstable.
bool are_too_many(std::size_t unstable, std::size_t neurons) {
  return unstable > std::max<std::size_t>(tuning::forward::most_unstable, neurons / tuning::forward::unstable_divisor);
}

Totals totals_of(const Zonotope& layer) {
  Totals totals;
  for (std::size_t i = 0; i < layer.size(); ++i) {
    totals.centres += std::abs(layer.high[i]);
    totals.spread += std::abs(layer.low[i]) + layer.error[i] + radius_of(layer.forms[i]);
    if (layer.forms[i]) totals.coefficients += layer.forms[i]->coefficients.size();
  }
  return totals;
}

}  // namespace

// A backward pass for each neuron goes through all the weights before it, and so does a generator through all of them.
bool is_cheaper(const Network& network, std::span<const Region> regions) {
  double weights = 0;
  double backwards = 0;
  for (const Layer& layer : network.layers().first(first_uncertain(network))) {
    if (const auto* affine = std::get_if<layer::Affine>(&layer.operation)) {
      for (const auto& term : affine->terms) weights += work_of(term.map);
    } else {
      backwards += weights * static_cast<double>(layer.size);
    }
  }
  if (backwards < tuning::forward::least_backward_work || regions.empty()) return false;
  double generators = 0;
  for (const Region& region : regions) {
    generators +=
        tuning::forward::generators_per_centre + static_cast<double>(std::ranges::count_if(region.box, varies));
  }
  return generators * weights < backwards;
}

Box pre_activations_from(const LayerRanges& ranges, const Network& network, const FusedNetwork& fused) {
  Box z;
  Relaxation::reset(fused, z);
  for (LayerId id = 1; id < ranges.size(); ++id) {
    const auto* affine = std::get_if<layer::Affine>(&network[id].operation);
    if (affine != nullptr && !affine->is_certain()) break;
    const auto* activation = std::get_if<layer::Activation>(&network[id].operation);
    if (activation == nullptr || fused.layer_of[id] == 0) continue;
    for (std::size_t n = fused.layers[fused.layer_of[id]].offset;
         const ShortRange& range : ranges[activation->source]) {
      z.lower[n] = range.lower;
      z.upper[n++] = range.upper;
    }
  }
  return z;
}

LayerRanges ranges_from(const Box& z, const Network& network, const FusedNetwork& fused) {
  LayerRanges ranges(network.layers().size());
  for (LayerId id = 1; id < ranges.size(); ++id) {
    const auto* activation = std::get_if<layer::Activation>(&network[id].operation);
    if (activation == nullptr || fused.layer_of[id] == 0 || !ranges[activation->source].empty()) continue;
    for (std::size_t i = 0; i < network[id].size; ++i) {
      ranges[activation->source].push_back(shortened(range_of(fused.layers[fused.layer_of[id]], i, z)));
    }
  }
  return ranges;
}

void Pass::start(std::span<const InputRange> box) {
  layers_.assign(network_.layers().size(), Zonotope());
  ranges_.assign(layers_.size(), {});
  varying_.clear();
  Zonotope& inputs = layers_[Network::input] = Zonotope(box.size());
  for (std::size_t i = 0; i < box.size(); ++i) {
    const double lower = box[i].lower.rounded_down();
    const double upper = box[i].upper.rounded_up();
    inputs.high[i] = lower;
    if (lower == upper) continue;
    if (varies(box[i])) {
      inputs.high[i] = (lower / 2) + (upper / 2);
      const double radius = rounded_up(std::max(upper - inputs.high[i], inputs.high[i] - lower));
      inputs.forms[i] = with_generator(nullptr, static_cast<Generator>(varying_.size()), radius);
      varying_.push_back(i);
    } else {
      // Even the gap between two doubles could grow too much.
      const Number rest = box[i].lower - Number(lower);
      inputs.set_centre(i, exact_sum(lower, rest.rounded_down()));
      inputs.error[i] = rounded_up(rest.rounded_up() - rest.rounded_down());
    }
  }
}

Zonotope Pass::take(const Stage& stage) {
  const std::size_t size = network_[stage.id].size;
  if (const auto* sum = std::get_if<Sum>(&stage.operation)) {
    for (const Sum::Part& part : sum->parts) {
      Zonotope& from = layers_[part.source];
      const bool mixes = work_of(*part.map) >= tuning::forward::least_mixed_terms * static_cast<double>(size);
      if (from.has_gaps && mixes && from.size() <= tuning::forward::most_errors_to_name) name_errors(from, resources_);
    }
    return add_up(stage, size, layers_, resources_, ranges_[stage.id]);
  }
  if (const auto* extreme = std::get_if<Extreme>(&stage.operation)) return choose(*extreme, size, layers_, resources_);
  if (const auto* product = std::get_if<const layer::Product*>(&stage.operation)) {
    return multiply(**product, layers_, resources_);
  }
  const layer::Activation& activation = *std::get<const layer::Activation*>(stage.operation);
  Zonotope& arguments = layers_[activation.source];
  return activate(activation, stage.last_read.empty() ? Zonotope(arguments) : std::move(arguments), resources_);
}

bool Pass::run(std::span<const InputRange> box, const Limits& limits) {
  start(box);
  const auto generators = static_cast<Generator>(varying_.size());
  resources_ = {.threads = limits.threads,
                .stop = limits.stop,
                .next_generator = generators,
                .end_of_generators = generators + std::max(tuning::forward::unstable_per_input * generators,
                                                           tuning::forward::most_unstable),
                .multiply_adds = resources_.multiply_adds};
  if (const Totals totals = totals_of(inputs()); !std::isfinite(totals.centres + totals.spread)) return false;
  std::vector<std::size_t> held(layers_.size());
  std::size_t all_held = 0;
  for (const Stage& stage : stages_) {
    if (stage.id >= end_) return false;
    resources_.coefficients = (limits.bytes / sizeof(double)) - std::min(limits.bytes / sizeof(double), all_held);
    if (!limits.is_patient && std::holds_alternative<const layer::Product*>(stage.operation)) {
      resources_.coefficients = std::min(resources_.coefficients, tuning::forward::most_coefficients_of_products);
    }
    const Generator before = resources_.next_generator;
    layers_[stage.id] = take(stage);
    for (const LayerId source : stage.last_read) {
      layers_[source] = Zonotope();
      all_held -= held[source];
    }
    const Totals totals = totals_of(layers_[stage.id]);
    all_held += held[stage.id] = totals.coefficients;
    const bool is_hopeless = !limits.is_patient && stage.id != network_.output() &&
                             (std::holds_alternative<Sum>(stage.operation)
                                  ? totals.is_too_wide()
                                  : are_too_many(resources_.next_generator - before, layers_[stage.id].size()));
    if (resources_.is_spent || limits.stop.stop_requested() || is_hopeless ||
        !std::isfinite(totals.centres + totals.spread)) {
      ranges_[stage.id].clear();
      return false;
    }
  }
  return true;
}

void Pass::for_each_term(const Constraint& constraint, auto&& visit) const {
  for (const Term& term : constraint.inputs) visit(inputs(), term);
  for (const Term& term : constraint.outputs) visit(outputs(), term);
}

Approximation Pass::form_of(const Constraint& constraint) const {
  std::vector<Multiple> multiples;
  for_each_term(constraint, [&](const Zonotope& layer, const Term& term) {
    multiples.push_back({.form = &layer.forms[term.index], .factor = term.coefficient.rounded_down()});
  });
  return sum_of(multiples);
}

void Pass::for_each_input_coefficient(const SharedForm& form, auto&& visit) const {
  if (!form) return;
  const double* coefficient = form->coefficients.data();
  for (const Run& run : *form->support) {
    for (Generator next = run.first; next < run.end && next < varying_.size(); ++next) {
      visit(varying_[next], *coefficient++);
    }
  }
}

Pass::Value Pass::value_of(const Constraint& constraint) const {
  const Approximation form = form_of(constraint);
  double centre = -constraint.bound.rounded_up();
  double size = std::abs(centre);
  double error = form.error + radius_of(form.form);
  for_each_term(constraint, [&](const Zonotope& layer, const Term& term) {
    const double coefficient = term.coefficient.rounded_down();
    centre += coefficient * layer.high[term.index];
    size += std::abs(coefficient * layer.high[term.index]);
    error += (std::abs(coefficient) * layer.error[term.index]) +
             ((term.coefficient.rounded_up() - coefficient) * magnitude_of(layer.full_range(term.index)));
  });
  const double rounding = sum_error(2 * (constraint.inputs.size() + constraint.outputs.size())) * (size + error);
  Value value{.lower = centre - error - rounding - underflow_error, .estimate = centre};
  if (!std::isfinite(value.lower)) value.lower = -infinity;
  for_each_input_coefficient(form.form, [&](std::size_t, double slope) { value.estimate -= std::abs(slope); });
  return value;
}

std::vector<double> Pass::corner_for(const Constraint& constraint) const {
  std::vector<double> corner = inputs().high;
  for_each_input_coefficient(form_of(constraint).form, [&](std::size_t input, double slope) {
    corner[input] -= std::copysign(inputs().forms[input]->radius, slope);
  });
  return corner;
}

}  // namespace nir::verifier::forward
