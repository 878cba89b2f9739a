#include "src/verify/dual/branch.hpp"

#include <algorithm>
#include <numeric>

namespace nir::verifier::dual {

Interval Branch::range_of(const Subnetwork& subnetwork, Slot slot) const {
  const auto found = std::ranges::find(narrowed, slot, &Narrowed::slot);
  return found == narrowed.end() ? subnetwork.open[slot].range : found->range;
}

void Branch::narrow(Slot slot, Interval range) {
  const auto found = std::ranges::find(narrowed, slot, &Narrowed::slot);
  if (found == narrowed.end()) {
    narrowed.push_back({.range = range, .slot = slot});
  } else {
    found->range = range;
  }
}

std::size_t Branch::bytes() const {
  return sizeof(Branch) + (narrowed.size() * sizeof(Narrowed)) + alphas.size() + (weights.size() * sizeof(float));
}

Branch whole_domain(const Subnetwork& subnetwork, std::size_t goal) {
  Branch branch{.goal = static_cast<std::uint32_t>(goal)};
  for (Slot slot = 0; slot < subnetwork.open.size(); ++slot) {
    const Subnetwork::OpenNeuron& neuron = subnetwork.open[slot];
    float alpha = 0.5F;
    if (subnetwork.stage_of(slot).kind == StageKind::bend) alpha = neuron.range.upper + neuron.range.lower > 0 ? 1 : 0;
    branch.alphas.push_back(static_cast<std::uint8_t>(alpha * Branch::alpha_steps));
    if (neuron.was_split) branch.narrowed.push_back({.range = neuron.range, .slot = slot});
  }
  const std::size_t rows = subnetwork.rows[goal].size();
  if (rows > 1) branch.weights.assign(rows, 1 / static_cast<float>(rows));
  return branch;
}

std::optional<Split> split_of(const Subnetwork& subnetwork, Slot slot, Interval range) {
  if (subnetwork.open[slot].representative != slot) return std::nullopt;
  const Stage& stage = subnetwork.stage_of(slot);
  if (stage.kind == StageKind::bend) return range.lower < 0 && range.upper > 0 ? std::optional(Split{}) : std::nullopt;
  // The search's float32 cannot tell narrower ranges apart.
  const bool wide = range.upper - range.lower > (0x1p-18 * std::max(-range.lower, range.upper)) + 0x1p-60;
  if (stage.kind == StageKind::curve) {
    const ElementCurve curve = stage.curve_of(subnetwork.neuron_of(slot));
    return wide || curve.rule().kind == CurveKind::step ? curve.split(range) : std::nullopt;
  }
  const double middle = std::midpoint(range.lower, range.upper);
  return wide ? std::optional(Split{.end_of_lower = middle, .start_of_upper = middle}) : std::nullopt;
}

}  // namespace nir::verifier::dual
