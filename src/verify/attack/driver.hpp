#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <vector>

#include "src/verify/attack/replay.hpp"

namespace nir::verifier {

struct AttackSettings {
  std::size_t restarts = 0;  ///< In all. The cases take turns, and each gets at least one.
  int steps = 0;             ///< Of PGD, for each restart.
  std::uint64_t seed = 0;
  bool centre_first = false;  ///< The first start of each case is the centre of its region.
  bool surrogate = false;     ///< The network only approximates the model, so the best point of every restart is run.
};

/// Runs PGD from random starts, and returns the first counterexample that holds on the model. The query must fit the
/// network (`check_fit`), and have no products. The same settings give the same result.
std::optional<Witness> attack_at_random(const Problem& problem, const Runnable& model, const AttackSettings& settings,
                                        const std::stop_token& stop);

/// The same, but it goes on to look for a counterexample in each region.
std::vector<std::optional<Witness>> attack_each_region(const Problem& problem, const Runnable& model,
                                                       const AttackSettings& settings, const std::stop_token& stop);

}  // namespace nir::verifier
