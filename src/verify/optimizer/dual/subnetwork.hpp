#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/bounds/certificate.hpp"
#include "src/verify/optimizer/dual/lines.hpp"
#include "src/verify/optimizer/dual/packed_map.hpp"

namespace nir::verifier::dual {

/// What is to be bounded from below: the best conic combination of some constraints' `terms - bound`, or a multiple of
/// one `z`.
struct Goal {
  std::vector<const Constraint*> constraints;
  std::optional<Certificate::Coefficient> target;  ///< With constraints, it is bounded only where they hold.
};

/// An unstable neuron's position among those of its subnetwork.
using UnstableId = Index<struct AmongUnstable>;

/// What is left of a network in one domain, for some goals, in float32: the neurons that the goals depend on, and that
/// vary. Those that are not linear there, or were split, are *unstable*.
///
/// Each neuron carries only its distance from a reference, at which the inputs are at their centres and every unstable
/// neuron's `h` is zero. So there are no biases, and a pass does nothing for a stable neuron but the products.
struct Subnetwork {
  struct UnstableNeuron {
    Neuron index = 0;  ///< Among the neurons of the subnetwork.
    float reference = 0;
    float negative_slope = 0;
    Lines<float> lines;
    NeuronId id = 0;
    std::uint32_t layer = 0;
    Interval range;
    bool was_split = false;

    // One value can be a factor of many products. One of its copies represents it in splits, and the ranges of the
    // others are tied to that one's.
    UnstableId representative = 0;
    std::optional<UnstableId> curve;  ///< If its `z` is not the representative's, but this neuron's curve of it.
    std::vector<UnstableId> tied;
  };

  struct Scaled {
    Neuron index = 0;
    float slope = 0;
  };

  /// What is left of a layer. The inputs range from -1 to 1.
  struct PackedLayer {
    LayerKind kind = LayerKind::relu;
    Neuron first = 0;
    Neuron count = 0;
    UnstableId first_unstable = 0;
    UnstableId end_unstable = 0;
    std::vector<Scaled> scaled;       ///< The stable neurons whose slope is not one.
    std::vector<PackedMap> forward;   ///< Together they give its `z` from earlier `h`.
    std::vector<PackedMap> backward;  ///< Together they give the coefficients on its `h` from those on later `z`.

    /// In a layer of products, whose factors are in pairs.
    UnstableId other_factor(UnstableId unstable_id) const {
      return first_unstable + ((unstable_id - first_unstable) ^ 1U);
    }
  };

  /// A goal's constraint, or its target.
  struct Row {
    struct Term {
      std::uint32_t layer = 0;
      Neuron index = 0;
      float coefficient = 0;
    };

    std::vector<Term> terms;
    float reference = 0;
  };

  const FusedNetwork* network = nullptr;
  std::vector<Goal> goals;
  std::vector<std::vector<Row>> rows;    ///< By goal.
  std::vector<PackedLayer> layers;       ///< By layer.
  std::vector<UnstableNeuron> unstable;  ///< By `UnstableId`, in the order of their `NeuronId`.
  std::vector<Neuron> inputs;            ///< Which inputs the first layer holds.
  Box box;                               ///< Of all inputs.
  std::shared_ptr<const RoundedBall> ball;
  std::size_t size = 0;     ///< How many neurons it has.
  std::size_t entries = 0;  ///< How many weights.

  const FusedLayer& layer_of(UnstableId unstable_id) const { return network->layers[unstable[unstable_id].layer]; }
  Neuron neuron_of(UnstableId unstable_id) const {
    return static_cast<Neuron>(unstable[unstable_id].id - layer_of(unstable_id).offset);
  }

  void tie_shared_factors();
  /// The range that a tied neuron then has.
  Interval tied_range(UnstableId tied, Interval representative_range) const;
};

/// While a subnetwork is packed: a weight and its column, in each direction, first in rows and then in groups.
inline constexpr std::size_t bytes_per_entry = 32;

/// The domain must have pre-activation bounds. Returns nothing if an unstable neuron is unbounded or opaque, if the
/// result would not fit, or after a stop.
std::optional<Subnetwork> extract(const FusedNetwork& network, const Domain& domain, std::vector<Goal> goals,
                                  std::size_t max_bytes, const std::stop_token& stop);

}  // namespace nir::verifier::dual
