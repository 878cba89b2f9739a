#include <algorithm>
#include <unordered_map>

#include "src/verify/dual/subnetwork.hpp"
#include "src/verify/network/fused/copies.hpp"

namespace nir::verifier::dual {

void Subnetwork::tie_shared_factors() {
  std::unordered_map<Place, Slot> first_copy_of;
  for (Slot slot = 0; slot < open.size(); ++slot) {
    OpenNeuron& neuron = open[slot];
    neuron.representative = slot;
    // Bends and steps are split at places of their own, and the halves of a step leave a gap that only it can cover.
    const Stage& stage = stage_of(slot);
    const bool smooth = stage.kind == StageKind::product || rule_of(stage.curve).kind == CurveKind::smooth;
    if (!smooth || neuron.was_split) continue;
    const std::optional<Place> original = original_of(*network, stage, neuron_of(slot));
    if (!original) continue;
    const auto source = std::ranges::lower_bound(open, *original, {}, &OpenNeuron::place);
    const auto source_slot = static_cast<Slot>(source - open.begin());
    if (source->place == *original && stage_of(source_slot).kind == StageKind::curve && !source->curve) {
      neuron.representative = source->representative;
      neuron.curve = source_slot;
    } else {
      neuron.representative = first_copy_of.try_emplace(*original, slot).first->second;
    }
    if (neuron.representative != slot) open[neuron.representative].tied.push_back(slot);
  }
}

// Where the ranges do not meet, the branch has no points, and any range is true of them all.
Interval Subnetwork::tied_range(Slot tied, Interval representative_range) const {
  const OpenNeuron& neuron = open[tied];
  const Interval implied = neuron.curve
                               ? stage_of(*neuron.curve).curve_of(neuron_of(*neuron.curve)).range(representative_range)
                               : representative_range;
  const double lower = std::min(std::max(neuron.range.lower, implied.lower), neuron.range.upper);
  return {.lower = lower, .upper = std::max(lower, std::min(neuron.range.upper, implied.upper))};
}

}  // namespace nir::verifier::dual
