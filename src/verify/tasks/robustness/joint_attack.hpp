#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/tasks/prepared_model.hpp"

namespace nir::verifier {

/// A query with one region, and the cases of it that are likeliest to be met.
struct AttackTarget {
  Query query;
  std::vector<std::uint32_t> cases;
};

/// Runs PGD on several queries at once, with one start for each of their likely cases, so that they share the lanes of
/// the matrix products. Returns each one's counterexample, if one was found and replayed.
std::vector<std::optional<Witness>> attack_jointly(const PreparedGraph& prepared, const Runnable& model,
                                                   std::span<const AttackTarget> targets, const std::stop_token& stop);

}  // namespace nir::verifier
