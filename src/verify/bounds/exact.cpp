#include "src/verify/bounds/exact.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/entries.hpp"

namespace nir::verifier {
namespace {

Number finite(double value) {
  if (!std::isfinite(value)) throw Undecided{};
  return Number(value);
}

std::optional<DeltaRational> if_finite(double end) {
  return std::isfinite(end) ? std::optional(DeltaRational{.real = Number(end)}) : std::nullopt;
}

void add_sum(const layer::Affine& affine, std::size_t row, const Number& coefficient, Inequality& to,
             WorkBudget& budget) {
  const bool divides = !affine.divisors.empty();
  if ((affine.relative_error != 0 && !divides) || !affine.is_certain()) throw Undecided{};
  if (!affine.bias.empty()) to.bound.real = to.bound.real - (coefficient * Number(affine.bias[row]));
  for (const auto& term : affine.terms) {
    for_each_entry(term.map, row, [&](std::size_t column, double weight) {
      if (weight == 0) return;
      budget.spend();
      to.add(term.source, column, divides ? coefficient / Number(affine.divisors[row]) : coefficient * Number(weight));
    });
  }
}

}  // namespace

DeltaRational operator+(const DeltaRational& left, const DeltaRational& right) {
  return {.real = left.real + right.real, .delta = left.delta + right.delta};
}

DeltaRational operator-(const DeltaRational& left, const DeltaRational& right) {
  return {.real = left.real - right.real, .delta = left.delta - right.delta};
}

DeltaRational operator*(const Number& factor, const DeltaRational& value) {
  return {.real = factor * value.real, .delta = factor * value.delta};
}

void Inequality::add(LayerId layer, std::size_t index, const Number& coefficient) {
  Number& sum = terms[{.layer = static_cast<std::uint32_t>(layer), .index = static_cast<std::uint32_t>(index)}];
  sum = sum + coefficient;
}

NeuronId ExactRelaxation::id_of(LayerElement activation) const {
  const std::size_t layer = problem_.fused.layer_of.at(activation.layer);
  if (layer == 0 || activation.index >= problem_.fused.layers[layer].size) throw Undecided{};
  return static_cast<NeuronId>(problem_.fused.layers[layer].offset + activation.index);
}

Inequality ExactRelaxation::sum(const FarkasCertificate& certificate) const {
  Inequality total;
  for (const auto& [index, weight] : std::views::zip(conjunction(), certificate.constraints)) {
    if (weight.sign() <= 0) continue;
    const Constraint& constraint = problem_.query.constraints[index];
    total.bound = total.bound + (weight * DeltaRational::upper_bound(constraint.bound, constraint.strict));
    for (const Term& term : constraint.inputs) total.add(Network::input, term.index, weight * term.coefficient);
    for (const Term& term : constraint.outputs) {
      total.add(problem_.network.output(), term.index, weight * term.coefficient);
    }
  }
  for (const auto& [cut, weight] : std::views::zip(domain_.cuts.view(), certificate.cuts)) {
    if (weight.sign() <= 0) continue;
    total.bound.real = total.bound.real - (weight * finite(cut.offset));
    for (std::size_t i = 0; i < cut.weights.size(); ++i) total.add(Network::input, i, weight * finite(cut.weights[i]));
  }
  for (const auto& [neuron, weight] : certificate.neurons) {
    const Box& z = domain_.pre_activations;
    total.bound.real = total.bound.real + (weight * finite((weight.sign() > 0 ? z.upper : z.lower)[id_of(neuron)]));
    total.add(std::get<layer::Activation>(problem_.network[neuron.layer].operation).source, neuron.index, weight);
  }
  substitute(total);
  return total;
}

void ExactRelaxation::substitute(Inequality& inequality) const {
  std::map<LayerElement, Number> kept;
  while (!inequality.terms.empty()) {
    auto last = inequality.terms.extract(std::prev(inequality.terms.end()));
    if (last.mapped().sign() != 0 && !replace(last.key(), last.mapped(), inequality)) kept.insert(std::move(last));
  }
  inequality.terms = std::move(kept);
}

// Returns false for an input or an unstable ReLU.
bool ExactRelaxation::replace(LayerElement element, const Number& coefficient, Inequality& inequality) const {
  budget_.spend();
  if (element.layer == Network::input) return false;
  const auto& operation = problem_.network[element.layer].operation;
  if (const auto* affine = std::get_if<layer::Affine>(&operation)) {
    add_sum(*affine, element.index, coefficient, inequality, budget_);
    return true;
  }
  if (const auto* activation = std::get_if<layer::Activation>(&operation); activation && is_relu(*activation)) {
    const bool is_on = domain_.pre_activations.lower[id_of(element)] >= 0;
    if (!is_on && domain_.pre_activations.upper[id_of(element)] > 0) return false;
    const double slope = is_on ? 1 : slope_below_zero(*activation, element.index);
    inequality.add(activation->source, element.index, coefficient * Number(slope));
    return true;
  }
  // Of what is not piecewise linear, only an element with a single value can be expressed.
  if (std::holds_alternative<layer::Product>(operation)) throw Undecided{};
  const auto [lower, upper] = range_of(element);
  if (!lower || lower != upper) throw Undecided{};
  inequality.bound.real = inequality.bound.real - (coefficient * lower->real);
  return true;
}

ExactRange ExactRelaxation::range_of(LayerElement element) const {
  if (element.layer != Network::input) {
    const FusedLayer& layer = problem_.fused.layers[problem_.fused.layer_of[element.layer]];
    const auto [lower, upper] = range_after_curve(layer, element.index, domain_.pre_activations);
    return {.lower = if_finite(lower), .upper = if_finite(upper)};
  }
  const InputRange& range = problem_.query.regions[domain_.region].box[element.index];
  return {.lower = std::max(DeltaRational::lower_bound(range.lower, range.lower_strict),
                            DeltaRational{.real = Number(domain_.inputs.lower[element.index])}),
          .upper = std::min(DeltaRational::upper_bound(range.upper, range.upper_strict),
                            DeltaRational{.real = Number(domain_.inputs.upper[element.index])})};
}

bool ExactRelaxation::is_refuted_by(const FarkasCertificate& certificate) const {
  if (!is_defined(problem_.fused, domain_.pre_activations)) return false;
  const Inequality total = sum(certificate);
  DeltaRational least;
  for (const auto& [element, coefficient] : total.terms) {
    const ExactRange range = range_of(element);
    const std::optional<DeltaRational>& end = coefficient.sign() > 0 ? range.lower : range.upper;
    if (!end) return false;
    least = least + (coefficient * *end);
  }
  const auto is_empty = [&](std::uint32_t input) {
    const ExactRange range = range_of({.layer = Network::input, .index = input});
    return range.lower > range.upper;
  };
  const auto inputs = static_cast<std::uint32_t>(domain_.inputs.lower.size());
  return least > total.bound || std::ranges::any_of(std::views::iota(0U, inputs), is_empty);
}

}  // namespace nir::verifier
