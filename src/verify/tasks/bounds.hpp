#pragma once

#include <optional>

#include <nir/bounds.hpp>

namespace nir::verifier {

/// Bounds over the reals, and the node at which the model's rounding may leave them by more than ordinary noise.
struct CheckedBounds {
  Bounds bounds;
  std::optional<Diagnostic> lost_precision;
};

CheckedBounds compute_checked_bounds(const Network& network, const Query& query, const BoundsOptions& options);

}  // namespace nir::verifier
