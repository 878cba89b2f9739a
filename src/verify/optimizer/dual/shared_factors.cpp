#include <algorithm>
#include <unordered_map>

#include "src/verify/network/fused/copies.hpp"
#include "src/verify/optimizer/dual/subnetwork.hpp"

namespace nir::verifier::dual {

void Subnetwork::tie_shared_factors() {
  std::unordered_map<std::uint32_t, UnstableId> first_copy_of;  // By `NeuronId`.
  for (UnstableId unstable_id = 0; unstable_id < unstable.size(); ++unstable_id) {
    UnstableNeuron& neuron = unstable[unstable_id];
    neuron.representative = unstable_id;
    // ReLUs and steps are split at points of their own, and the halves of a step leave a gap that only it can cover.
    const FusedLayer& layer = layer_of(unstable_id);
    const bool smooth = layer.kind == LayerKind::product || rule_of(layer.curve).kind == CurveKind::smooth;
    if (!smooth || neuron.was_split) continue;
    const std::optional<NeuronId> original = original_of(*network, layer, neuron_of(unstable_id));
    if (!original) continue;
    const auto source = std::ranges::lower_bound(unstable, *original, {}, &UnstableNeuron::id);
    const auto source_id = static_cast<UnstableId>(source - unstable.begin());
    if (source->id == *original && layer_of(source_id).kind == LayerKind::curve && !source->curve) {
      neuron.representative = source->representative;
      neuron.curve = source_id;
    } else {
      neuron.representative = first_copy_of.try_emplace(*original, unstable_id).first->second;
    }
    if (neuron.representative != unstable_id) unstable[neuron.representative].tied.push_back(unstable_id);
  }
}

// Where the ranges do not meet, the branch has no points, and any range is true of them all.
Interval Subnetwork::tied_range(UnstableId tied, Interval representative_range) const {
  const UnstableNeuron& neuron = unstable[tied];
  const Interval implied = neuron.curve
                               ? layer_of(*neuron.curve).curve_of(neuron_of(*neuron.curve)).range(representative_range)
                               : representative_range;
  const double lower = std::min(std::max(neuron.range.lower, implied.lower), neuron.range.upper);
  return {.lower = lower, .upper = std::max(lower, std::min(neuron.range.upper, implied.upper))};
}

}  // namespace nir::verifier::dual
