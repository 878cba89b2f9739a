#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <nir/bounds.hpp>

#include "src/verify/certify/fused_network.hpp"
#include "src/verify/certify/plane.hpp"

namespace nir::verifier {

/// A neuron's position among those of all stages: its stage's offset plus its place in the stage.
using Place = std::uint32_t;

inline std::size_t stage_at(const FusedNetwork& network, Place place) {
  const auto next = std::ranges::upper_bound(network.stages, std::size_t{place}, {}, &Stage::offset);
  return static_cast<std::size_t>(next - network.stages.begin()) - 1;
}

/// A part of a query that is still to be proved. Its ranges and cuts hold for each of its counterexamples.
struct Domain {
  std::size_t region = 0;
  std::vector<std::uint32_t> cases;  ///< Positions in the region's cases. With none left, the domain is proved.
  Box inputs;
  Box neurons;  ///< Ranges of every `z`; empty until the domain is first examined.
  /// Planes from the domains that it was split from. `neurons` need not hold where one of them fails.
  PlaneList cuts;
  /// The neurons whose ranges were narrowed by a split. These do not follow from `inputs`: they define the domain.
  std::vector<Place> splits;

  bool proved() const { return cases.empty(); }
};

/// The ends that the two halves of a range get. They differ only if nothing between them needs a proof of its own.
struct SplitPoint {
  double below = 0;
  double above = 0;
};

struct InputSplit {
  std::size_t input = 0;
  SplitPoint point;
};

}  // namespace nir::verifier
