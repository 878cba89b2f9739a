#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {

/// A way to prove a whole query. Each keeps its own account of what is left, and the first to finish wins.
enum class Method : std::uint8_t { input_splitting, neuron_splitting };
inline constexpr std::size_t method_count = 2;

struct SharedBranches;

/// A domain, and what the search knows of it.
struct Task {
  Domain domain;
  double share = 0;     ///< Of the whole query.
  unsigned stalls = 0;  ///< Examinations since its last split that ended within rounding of a verdict.
  /// In place of all the above: branches that one worker has passed on to another.
  std::shared_ptr<SharedBranches> shared;
};

}  // namespace nir::verifier
