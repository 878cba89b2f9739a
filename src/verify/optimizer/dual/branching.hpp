#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "src/verify/optimizer/dual/solver.hpp"

namespace nir::verifier::dual {

/// A split of one unstable neuron.
struct NeuronSplit {
  UnstableId unstable_id = 0;
  std::array<Interval, 2> halves;
  std::array<float, 2> gains{};  ///< How much each half's bound is expected to rise.
};

using NeuronSplits = std::array<std::optional<NeuronSplit>, block_lanes>;

/// What all relaxations together cost each bound of a solver that has just optimised them.
Block cost_of_relaxations(const Solver& solver, const Subnetwork& subnetwork);

/// Filtered strong branching, for the branches of a solver that has just optimised them: shortlists the neurons whose
/// relaxations cost each bound most, and tries both halves of each with a backward pass. Only the `wanted` lanes get a
/// split, and not even those if they have nothing left to split.
NeuronSplits choose_splits(Solver& solver, const Subnetwork& subnetwork, std::span<const Branch> branches,
                           std::span<const bool> wanted, const std::stop_token& stop);

}  // namespace nir::verifier::dual
