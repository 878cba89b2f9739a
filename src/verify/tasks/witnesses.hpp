#pragma once

#include <optional>
#include <span>

#include <nir/verifier.hpp>

#include "src/verify/attack/replay.hpp"

// The attack and the replay, for callers outside the search. The query must fit the network.
namespace nir::verifier {

/// As `Verifier::attack`.
std::optional<Witness> witness_by_attack(const Problem& problem, const Runnable& model, const AttackOptions& options);

/// As `Verifier::replay`.
std::optional<Witness> witness_near(const Problem& problem, const Runnable& model, std::span<const double> inputs,
                                    const VerifyOptions& options);

}  // namespace nir::verifier
