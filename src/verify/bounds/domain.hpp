#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <nir/bounds.hpp>

#include "src/verify/bounds/ball.hpp"
#include "src/verify/bounds/linear_bound.hpp"
#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier {

inline std::vector<double> centre_of(const Box& box) {
  std::vector<double> centre(box.lower.size());
  for (std::size_t i = 0; i < centre.size(); ++i) centre[i] = std::midpoint(box.lower[i], box.upper[i]);
  return centre;
}

/// Makes `hull` the smallest box around both.
inline void widen(Box& hull, const Box& box) {
  for (std::size_t i = 0; i < hull.lower.size(); ++i) {
    hull.lower[i] = std::min(hull.lower[i], box.lower[i]);
    hull.upper[i] = std::max(hull.upper[i], box.upper[i]);
  }
}

/// A part of a query that is still to be proved. Its ranges and cuts hold for each of its counterexamples.
/// This is plain data. Only the one inside a `Subproblem` counts towards a verdict.
struct Domain {
  std::size_t region = 0;
  std::vector<std::uint32_t> cases;  ///< Rising positions in the region's cases. With none left, the domain is proved.
  Box inputs;
  Box pre_activations;  ///< Bounds on every `z`; empty until the domain is first bounded.
  /// Linear bounds from the domains that it was split from. `pre_activations` need not hold where one of them fails.
  LinearBoundList cuts;
  /// The neurons whose ranges do not follow from `inputs`, so that they are worth a multiplier. It is only a hint.
  std::vector<NeuronId> splits;
  std::shared_ptr<const RoundedBall> ball;  ///< If given, only the inputs in it count.

  bool proved() const { return cases.empty(); }
};

}  // namespace nir::verifier
