#include "src/verify/search/branch_tree.hpp"

#include <algorithm>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

void BranchTree::report(std::span<const dual::Branch> branches, OpenWork& open) const {
  if (replaced) return;
  const Domain& domain = snapshot->domain();
  for (const dual::Branch& branch : branches) {
    open.add(domain.region, domain.cases[branch.goal], std::max(first_bound, branch.leaf->bound()));
  }
}

bool BranchTree::is_much_looser_than(const Domain& tighter) const {
  return std::ranges::any_of(subnetwork.layers, [&](const dual::Subnetwork::PackedLayer& packed) {
    double before = 0;
    double after = 0;
    for (dual::UnstableId unstable_id = packed.first_unstable; unstable_id < packed.end_unstable; ++unstable_id) {
      const dual::Subnetwork::UnstableNeuron& neuron = subnetwork.unstable[unstable_id];
      before += neuron.range.upper - neuron.range.lower;
      after += tighter.pre_activations.upper[neuron.id] - tighter.pre_activations.lower[neuron.id];
    }
    return after < tuning::tightening::width_worth_a_restart * before;
  });
}

}  // namespace nir::verifier
