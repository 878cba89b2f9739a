#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/certify/certificate.hpp"
#include "src/verify/dual/lines.hpp"
#include "src/verify/dual/packed_map.hpp"

namespace nir::verifier::dual {

/// What is to be bounded from below: the best mixture of some constraints' `terms - bound`, or a multiple of one `z`.
struct Goal {
  std::vector<const Constraint*> constraints;
  std::optional<Claim::Coefficient> target;  ///< In place of constraints.
};

/// One for each open case of a domain.
std::vector<Goal> goals_of(const Query& query, const Domain& domain);

/// An open neuron's position among those of its subnetwork.
using Slot = std::uint32_t;

/// What is left of a network in one domain, for some goals, in float32: the neurons that the goals depend on, and that
/// vary. Those that are not linear there, or were split, are *open*.
///
/// Each neuron carries only its distance from a reference, at which the inputs are at their centres and every open
/// neuron's `h` is zero. So there are no biases, and a pass does nothing for a stable neuron but the products.
struct Subnetwork {
  struct OpenNeuron {
    Neuron index = 0;  ///< Among the neurons of the subnetwork.
    float reference = 0;
    float bend = 0;
    Lines<float> lines;
    Place place = 0;
    std::uint32_t stage = 0;
    Interval range;
    bool was_split = false;

    // One value can be a factor of many products. One of its copies represents it in splits, and the ranges of the
    // others are tied to that one's.
    Slot representative = 0;
    std::optional<Slot> curve;  ///< If its `z` is not the representative's, but this neuron's curve of it.
    std::vector<Slot> tied;
  };

  struct Scaled {
    Neuron index = 0;
    float slope = 0;
  };

  /// What is left of a stage. The inputs range from -1 to 1.
  struct Level {
    StageKind kind = StageKind::bend;
    Neuron first = 0;
    Neuron count = 0;
    Slot first_slot = 0;
    Slot end_slot = 0;
    std::vector<Scaled> scaled;       ///< The stable neurons whose slope is not one.
    std::vector<PackedMap> forward;   ///< Together they give its `z` from earlier `h`.
    std::vector<PackedMap> backward;  ///< Together they give the coefficients on its `h` from those on later `z`.

    /// In a level of products, whose factors are in pairs.
    Slot other_factor(Slot slot) const { return first_slot + ((slot - first_slot) ^ 1U); }
  };

  /// A goal's constraint, or its target.
  struct Row {
    struct Term {
      std::uint32_t stage = 0;
      Neuron index = 0;
      float coefficient = 0;
    };

    std::vector<Term> terms;
    float reference = 0;
  };

  const FusedNetwork* network = nullptr;
  std::vector<Goal> goals;
  std::vector<std::vector<Row>> rows;  ///< By goal.
  std::vector<Level> levels;           ///< By stage.
  std::vector<OpenNeuron> open;        ///< By slot, in the order of their places.
  std::vector<Neuron> inputs;          ///< Which inputs the first level holds.
  Box box;                             ///< Of all inputs.
  std::size_t size = 0;                ///< How many neurons it has.
  std::size_t entries = 0;             ///< How many weights.

  const Stage& stage_of(Slot slot) const { return network->stages[open[slot].stage]; }
  Neuron neuron_of(Slot slot) const { return static_cast<Neuron>(open[slot].place - stage_of(slot).offset); }

  void tie_shared_factors();
  /// The range that a tied neuron is proved to have.
  Interval tied_range(Slot tied, Interval representative_range) const;
};

/// While a subnetwork is packed: a weight and its column, in each direction, first in rows and then in groups.
inline constexpr std::size_t bytes_per_entry = 32;

/// For an examined domain. Nothing if an open neuron is unbounded or opaque, the result would not fit, or after a stop.
std::optional<Subnetwork> extract(const FusedNetwork& network, const Domain& domain, std::vector<Goal> goals,
                                  std::size_t max_bytes, const std::stop_token& stop);

}  // namespace nir::verifier::dual
