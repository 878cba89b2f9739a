#include "src/verify/search/branch_tree.hpp"

#include <algorithm>

namespace nir::verifier {
namespace {

/// The share of its width that some stage must have shrunk to.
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
    const dual::Subnetwork::OpenNeuron& neuron = subnetwork.open[narrowed.slot];
    part.neurons.lower[neuron.place] = narrowed.range.lower;
    part.neurons.upper[neuron.place] = narrowed.range.upper;
    if (!neuron.was_split) part.splits.push_back(neuron.place);
  }
  return part;
}

bool BranchTree::is_much_looser_than(const Domain& narrower) const {
  return std::ranges::any_of(subnetwork.levels, [&](const dual::Subnetwork::Level& level) {
    double before = 0;
    double after = 0;
    for (dual::Slot slot = level.first_slot; slot < level.end_slot; ++slot) {
      const dual::Subnetwork::OpenNeuron& neuron = subnetwork.open[slot];
      before += neuron.range.upper - neuron.range.lower;
      after += narrower.neurons.upper[neuron.place] - narrower.neurons.lower[neuron.place];
    }
    return after < worthwhile_narrowing * before;
  });
}

}  // namespace nir::verifier
