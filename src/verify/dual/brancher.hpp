#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "src/verify/dual/solver.hpp"

namespace nir::verifier::dual {

/// A split of one open neuron.
struct Fork {
  Slot slot = 0;
  std::array<Interval, 2> halves;
  std::array<float, 2> gains{};  ///< How much each half's bound is expected to rise.
};

using Forks = std::array<std::optional<Fork>, block_lanes>;

/// Filtered strong branching, for the branches of a solver that has just climbed: shortlists the neurons whose lines
/// cost each bound most, and tries both halves of each with a backward pass. Only the `wanted` lanes get a fork, and
/// not even those if they have nothing left to split.
Forks choose_forks(Solver& solver, const Subnetwork& subnetwork, std::span<const Branch> branches,
                   std::span<const bool> wanted, const std::stop_token& stop);

}  // namespace nir::verifier::dual
