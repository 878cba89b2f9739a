#include "src/verify/search/branch_tree.hpp"

#include <algorithm>

namespace nir::verifier {
namespace {

/// The share of its width that some layer must have shrunk to.
constexpr double worthwhile_tightening = 0.98;

}  // namespace

bool BranchTree::is_much_looser_than(const Domain& tighter) const {
  return std::ranges::any_of(subnetwork.layers, [&](const dual::Subnetwork::PackedLayer& packed) {
    double before = 0;
    double after = 0;
    for (dual::UnstableId unstable_id = packed.first_unstable; unstable_id < packed.end_unstable; ++unstable_id) {
      const dual::Subnetwork::UnstableNeuron& neuron = subnetwork.unstable[unstable_id];
      before += neuron.range.upper - neuron.range.lower;
      after += tighter.pre_activations.upper[neuron.id] - tighter.pre_activations.lower[neuron.id];
    }
    return after < worthwhile_tightening * before;
  });
}

}  // namespace nir::verifier
