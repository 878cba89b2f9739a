#pragma once

#include <optional>

#include <nir/bounds.hpp>

#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {

/// Bounds over the reals, and the node at which the model's rounding may leave them by more than ordinary noise.
struct CheckedBounds {
  Bounds bounds;
  std::optional<Diagnostic> lost_precision;
};

CheckedBounds compute_checked_bounds(const Network& network, const Query& query, const BoundsOptions& options);

/// The options for the bounds that need no search. They stop at the deadline.
BoundsOptions until(const Deadline& deadline, BoundsOptions options);

}  // namespace nir::verifier
