#include "src/verify/tasks/compare/halving.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/tasks/compare/best_first.hpp"

namespace nir::verifier {
namespace {

/// The side that has been halved least often, if one is worth it.
std::optional<std::size_t> side_to_halve(const Box& box, const Box& whole) {
  std::optional<std::size_t> side;
  double largest = tuning::compare::least_side;
  for (std::size_t i = 0; i < box.lower.size(); ++i) {
    const double share = (box.upper[i] - box.lower[i]) / (whole.upper[i] - whole.lower[i]);
    const double middle = std::midpoint(box.lower[i], box.upper[i]);
    if (share > largest && middle != box.lower[i] && middle != box.upper[i]) {
      largest = share;
      side = i;
    }
  }
  return side;
}

std::vector<double> middle_within(const Box& box, const Box& allowed) {
  std::vector<double> point = centre_of(box);
  for (std::size_t i = 0; i < point.size(); ++i) point[i] = std::clamp(point[i], allowed.lower[i], allowed.upper[i]);
  return point;
}

}  // namespace

Ending halve_boxes(ComparisonState& state, const PairObjectives& objectives) {
  const std::vector<Grid> grids = input_grids(state.pair);
  const MaximumLedger::Objective objective = objectives.difference_by_boxes();
  state.difference = MaximumLedger(objective, state.difference);
  return refine_best_first(state, [&](const MaximumLedger::Part& part) {
    const std::size_t entries = (state.difference.open_parts() - 1) * part.box.lower.size();
    if (!std::isfinite(part.bound.rounded_up) || entries >= tuning::compare::most_box_entries) return false;
    state.sampler.run(middle_within(part.box, typed_box(state.region.regions[part.root], grids)));
    const std::optional<std::size_t> side = side_to_halve(part.box, objective.cover[part.root]);
    return side && state.difference.split(*side);
  });
}

}  // namespace nir::verifier
