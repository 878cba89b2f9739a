#include "src/verify/optimizer/dual/branch.hpp"

#include <algorithm>
#include <numeric>

namespace nir::verifier::dual {

Interval Branch::range_of(const Subnetwork& subnetwork, UnstableId unstable_id) const {
  const auto found = std::ranges::find(splits, unstable_id, &SplitRange::unstable_id);
  return found == splits.end() ? subnetwork.unstable[unstable_id].range : found->range;
}

void Branch::set_range(UnstableId unstable_id, Interval range) {
  const auto found = std::ranges::find(splits, unstable_id, &SplitRange::unstable_id);
  if (found == splits.end()) {
    splits.push_back({.range = range, .unstable_id = unstable_id});
  } else {
    found->range = range;
  }
}

std::size_t Branch::bytes() const {
  return sizeof(Branch) + sizeof(Leaf) + (splits.size() * (sizeof(SplitRange) + sizeof(Certificate::Range))) +
         alphas.size() + (weights.size() * sizeof(float));
}

Branch whole_domain(const Subnetwork& subnetwork, std::size_t goal) {
  Branch branch{.goal = static_cast<std::uint32_t>(goal)};
  for (UnstableId unstable_id = 0; unstable_id < subnetwork.unstable.size(); ++unstable_id) {
    const Subnetwork::UnstableNeuron& neuron = subnetwork.unstable[unstable_id];
    float alpha = 0.5F;
    if (subnetwork.layer_of(unstable_id).kind == LayerKind::relu) {
      alpha = neuron.range.upper + neuron.range.lower > 0 ? 1 : 0;
    }
    branch.alphas.push_back(static_cast<std::uint8_t>(alpha * Branch::alpha_steps));
    if (neuron.was_split) branch.splits.push_back({.range = neuron.range, .unstable_id = unstable_id});
  }
  const std::size_t rows = subnetwork.rows[goal].size();
  if (rows > 1) branch.weights.assign(rows, 1 / static_cast<float>(rows));
  return branch;
}

std::optional<Split> split_of(const Subnetwork& subnetwork, UnstableId unstable_id, Interval range) {
  if (subnetwork.unstable[unstable_id].representative != unstable_id) return std::nullopt;
  const FusedLayer& layer = subnetwork.layer_of(unstable_id);
  if (layer.kind == LayerKind::relu) return range.lower < 0 && range.upper > 0 ? std::optional(Split{}) : std::nullopt;
  // The search's float32 cannot tell narrower ranges apart.
  const bool wide = range.upper - range.lower > (0x1p-18 * std::max(-range.lower, range.upper)) + 0x1p-60;
  if (layer.kind == LayerKind::curve) {
    const ElementCurve curve = layer.curve_of(subnetwork.neuron_of(unstable_id));
    return wide || curve.rule().kind == CurveKind::step ? curve.split(range) : std::nullopt;
  }
  const double middle = std::midpoint(range.lower, range.upper);
  return wide ? std::optional(Split{.end_of_lower = middle, .start_of_upper = middle}) : std::nullopt;
}

}  // namespace nir::verifier::dual
