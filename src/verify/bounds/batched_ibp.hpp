#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "src/verify/network/fused/fused_network.hpp"
#include "src/verify/network/lanes.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

/// Runs a network on many points in interval arithmetic, a block at a time, to enclose every output that its noise
/// allows.
///
/// A quantizer removes the noise before it, unless its operand is next to a tie. There the point is run again with the
/// other code, so that the enclosures stay as tight as the last layer's rounding. Each thread needs its own.
class BatchedIbp {
 public:
  /// Sees ranges of the outputs, once or more for each point. Whatever the model can give there is within the ranges
  /// of one call. They are infinite where nothing is known.
  using Visit = std::function<void(std::size_t point, std::span<const double> lower, std::span<const double> upper)>;

  explicit BatchedIbp(const FusedNetwork& network);

  /// The points' inputs follow one another.
  void run(std::size_t count, std::span<const double> points, const Visit& visit);

 private:
  /// The runs of a point that take these codes at ties. At further ties, both codes are passed on as a range.
  struct Path {
    struct Tie {
      std::size_t layer = 0;
      Neuron neuron = 0;
      double code = 0;
    };

    std::size_t point = 0;
    std::size_t tie_count = 0;
    std::array<Tie, tuning::enumeration::most_ties> ties;
  };

  struct LayerState {
    std::vector<FusedTerm> magnitudes;  // Its terms, with the magnitudes of their weights.
    std::vector<Neuron> nonzero;
    std::vector<Neuron> uncertain;  // Those with a radius.
    double largest = 0;
  };

  Lanes* centres(const FusedLayer& layer) { return centres_.data() + (layer.offset * max_block_width); }
  Lanes* radii(const FusedLayer& layer) { return radii_.data() + (layer.offset * max_block_width); }

  void sum(std::size_t layer);
  void add_radii(std::size_t layer);
  void apply_relus(const FusedLayer& layer);
  void quantize(std::size_t layer);
  void fork(std::size_t layer, Neuron neuron);
  void apply_curves(const FusedLayer& layer);
  void list_nonzero(std::size_t layer);
  void report(const Visit& visit);

  const FusedNetwork* network_;
  std::vector<LayerState> states_;
  std::vector<Neuron> every_;
  std::vector<Lanes> centres_;
  std::vector<Lanes> radii_;
  std::vector<Lanes> scratch_;
  std::array<Lanes, max_block_width> not_finite_{};  // NaN in those lanes, and zero in the others.
  std::vector<Path> running_;
  std::vector<Path> waiting_;
  std::vector<double> lower_;
  std::vector<double> upper_;
};

}  // namespace nir::verifier
