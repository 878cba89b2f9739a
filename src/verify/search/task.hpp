#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <set>
#include <utility>

#include "src/verify/proof/ledger.hpp"
#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {

/// A way to prove a whole query. Each is an attempt of its own in the ledger, and the first to finish wins.
enum class Method : std::uint8_t { input_splitting, neuron_splitting };
inline constexpr std::size_t method_count = Ledger::attempts;

struct CaseOptimum;
struct SharedBranches;

/// A subproblem, and what the search knows of it.
struct Task {
  Subproblem subproblem;
  double share = 0;                                         ///< Its fraction of the whole query.
  double bound = -std::numeric_limits<double>::infinity();  ///< No input in it has a smaller margin.
  unsigned stalls = 0;  ///< Propagations since its last split that ended within rounding of a verdict.

  /// If it has one case, which is tightened on its own: the best bound on that case in the task that it was split from.
  std::shared_ptr<const CaseOptimum> optimum;
  /// Instead of all the above: branches that one worker has passed on to another.
  std::shared_ptr<SharedBranches> shared;
};

/// What a method has left unproved.
struct OpenWork {
  double bound = std::numeric_limits<double>::infinity();  ///< As in a `Task`.
  std::set<std::pair<std::size_t, std::uint32_t>> cases;   ///< With their regions.

  void add(const Task& task) {
    const Domain& domain = task.subproblem.domain();
    for (const std::uint32_t index : domain.cases) add(domain.region, index, task.bound);
  }

  void add(std::size_t region, std::uint32_t index, double own_bound) {
    cases.emplace(region, index);
    bound = std::min(bound, own_bound);
  }
};

}  // namespace nir::verifier
