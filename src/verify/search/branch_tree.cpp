#include "src/verify/search/branch_tree.hpp"

#include <algorithm>

namespace nir::verifier {
namespace {

/// The share of its width that some layer must have shrunk to.
constexpr double worthwhile_narrowing = 0.98;

}  // namespace

Domain BranchTree::open_part() const {
  Domain part = domain;
  part.cases.clear();
  for (std::size_t goal = 0; goal < domain.cases.size(); ++goal) {
    if (open_branches[goal] > 0) part.cases.push_back(domain.cases[goal]);
  }
  return part;
}

Domain BranchTree::domain_of(const dual::Branch& branch) const {
  Domain part = domain;
  part.cases = {domain.cases[branch.goal]};
  for (const dual::Branch::Narrowed& narrowed : branch.narrowed) {
    const dual::Subnetwork::UnstableNeuron& neuron = subnetwork.unstable[narrowed.unstable_id];
    part.pre_activations.lower[neuron.id] = narrowed.range.lower;
    part.pre_activations.upper[neuron.id] = narrowed.range.upper;
    if (!neuron.was_split) part.splits.push_back(neuron.id);
  }
  return part;
}

bool BranchTree::is_much_looser_than(const Domain& narrower) const {
  return std::ranges::any_of(subnetwork.layers, [&](const dual::Subnetwork::PackedLayer& packed) {
    double before = 0;
    double after = 0;
    for (dual::UnstableId unstable_id = packed.first_unstable; unstable_id < packed.end_unstable; ++unstable_id) {
      const dual::Subnetwork::UnstableNeuron& neuron = subnetwork.unstable[unstable_id];
      before += neuron.range.upper - neuron.range.lower;
      after += narrower.pre_activations.upper[neuron.id] - narrower.pre_activations.lower[neuron.id];
    }
    return after < worthwhile_narrowing * before;
  });
}

}  // namespace nir::verifier
