#include "src/verify/bounds/step_enumeration.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "src/verify/bounds/constraints.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

StepEnumeration::StepEnumeration(const Problem& problem, std::stop_token stop)
    : problem_(problem),
      stop_(std::move(stop)),
      relaxation_(problem.fused),
      opaque_layer_(
          static_cast<std::size_t>(std::ranges::find(problem.fused.layers, LayerKind::opaque, &FusedLayer::kind) -
                                   problem.fused.layers.begin())) {
  for (const FusedLayer& layer : problem.fused.layers) {
    if (!layer.is_operand.empty() && rule_of(layer.curve).kind == CurveKind::step) steps_.push_back(&layer);
  }
}

double StepEnumeration::count_values(const Box& z) const {
  double count = 1;
  for (const FusedLayer* layer : steps_) {
    for (std::size_t n = 0; n < layer->size; ++n) {
      const auto [lowest, highest] = layer->curve_of(n).range(range_of(*layer, n, z));
      if (layer->is_operand[n]) count *= highest - lowest + 1;
    }
  }
  return count;
}

std::optional<StepEnumeration::OpenStep> StepEnumeration::first_open_step(const Box& z) const {
  for (const FusedLayer* layer : steps_) {
    for (std::size_t n = 0; n < layer->size; ++n) {
      const std::optional<Split> split = layer->curve_of(n).split(range_of(*layer, n, z));
      if (split && layer->is_operand[n]) {
        return OpenStep{.id = static_cast<NeuronId>(layer->offset + n), .split = *split};
      }
    }
  }
  return {};
}

bool StepEnumeration::reaches(const Box& inputs, const Box& target) {
  Box z = target;
  return relaxation_.sweep(inputs, z, opaque_layer_);
}

// Halves the box towards the inside of the steps' ranges, until its centre is there.
std::vector<double> StepEnumeration::point_in(Box inputs, Box target) {
  for (const FusedLayer* layer : steps_) {
    for (std::size_t id = layer->offset; id < layer->offset + layer->size; ++id) {
      const double margin = (target.upper[id] - target.lower[id]) / tuning::enumeration::step_margin_divisor;
      target.lower[id] += margin;
      target.upper[id] -= margin;
    }
  }
  std::vector<double> centre = centre_of(inputs);
  std::vector<double> widths(centre.size());
  for (int halving = 0;
       halving < tuning::enumeration::most_halvings && !stop_.stop_requested() && !reaches({centre, centre}, target);
       ++halving) {
    std::ranges::transform(inputs.upper, inputs.lower, widths.begin(), std::minus{});
    const auto widest = static_cast<std::size_t>(std::ranges::max_element(widths) - widths.begin());
    const double upper = std::exchange(inputs.upper[widest], centre[widest]);
    if (!reaches(inputs, target)) {
      inputs.lower[widest] = centre[widest];
      inputs.upper[widest] = upper;
    }
    centre = centre_of(inputs);
  }
  return centre;
}

std::optional<Candidate> StepEnumeration::decide(Domain& domain) {
  if (!problem_.fused.finite || domain.inputs.lower.empty()) return {};
  std::vector<Box> stack(1);
  if (!relaxation_.sweep(domain.inputs, stack.back(), opaque_layer_)) return {};
  if (!(count_values(stack.back()) <= tuning::enumeration::most_step_values)) return {};
  while (!stack.empty()) {
    if (stop_.stop_requested()) return {};
    Box z = std::move(stack.back());
    stack.pop_back();
    if (const std::optional<OpenStep> step = first_open_step(z)) {
      stack.emplace_back(z).lower[step->id] = step->split.start_of_upper;
      stack.emplace_back(std::move(z)).upper[step->id] = step->split.end_of_lower;
      continue;
    }
    if (!relaxation_.sweep(domain.inputs, z)) continue;
    if (!std::isfinite(relaxation_.underflow())) return {};
    const Box outputs = ranges_after_curve(problem_.fused.output(), z);
    for (const std::uint32_t index : domain.cases) {
      const Case& conjunction = problem_.query.regions[domain.region].cases[index];
      if (rules_out(problem_.query, conjunction, BoxView::of(domain.inputs), BoxView::of(outputs))) continue;
      return Candidate{.region = domain.region, .case_index = index, .inputs = point_in(domain.inputs, std::move(z))};
    }
  }
  domain.cases.clear();
  return {};
}

}  // namespace nir::verifier
