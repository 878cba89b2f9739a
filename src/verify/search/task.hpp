#pragma once

#include <cstdint>
#include <memory>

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
  double share = 0;     ///< Its fraction of the whole query.
  unsigned stalls = 0;  ///< Propagations since its last split that ended within rounding of a verdict.

  /// If it has one case, which is tightened on its own: the best bound on that case in the task that it was split from.
  std::shared_ptr<const CaseOptimum> optimum;
  /// Instead of all the above: branches that one worker has passed on to another.
  std::shared_ptr<SharedBranches> shared;
};

}  // namespace nir::verifier
