#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "src/verify/optimizer/dual/subnetwork.hpp"
#include "src/verify/proof/lemma.hpp"

namespace nir::verifier::dual {

/// A part of a subnetwork's domain with one goal, and the parameters from which to start bounding it.
struct Branch {
  struct SplitRange {
    Interval range;
    UnstableId unstable_id = 0;
    float beta = 0;  ///< Positive for the upper end of the range, and negative for the lower.
  };

  static constexpr float alpha_steps = 254;

  std::uint32_t goal = 0;
  float bound = -std::numeric_limits<float>::infinity();  ///< An estimate.
  float parent_bound = bound;
  /// What the first layer's hull is expected to add to its constraints' bound. The optimiser sees only chords.
  float lift = 0;
  double share = 0;                  ///< Its fraction of the whole query.
  std::vector<SplitRange> splits;    ///< Each neuron at most once.
  std::vector<std::uint8_t> alphas;  ///< By `UnstableId`, as multiples of `1 / alpha_steps`.
  std::vector<float> weights;        ///< Of the goal's rows, if there are several.
  std::shared_ptr<Leaf> leaf;        ///< What is proved of it. All of the above only guides the search.

  Interval range_of(const Subnetwork& subnetwork, UnstableId unstable_id) const;
  void set_range(UnstableId unstable_id, Interval range);
  std::size_t bytes() const;
};

/// The root branch, with CROWN's slopes as its alphas.
Branch whole_domain(const Subnetwork& subnetwork, std::size_t goal);

/// Where an unstable neuron's range can be split, if that would tighten its lines.
std::optional<Split> split_of(const Subnetwork& subnetwork, UnstableId unstable_id, Interval range);

}  // namespace nir::verifier::dual
