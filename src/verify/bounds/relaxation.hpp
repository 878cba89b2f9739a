#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <nir/bounds.hpp>

#include "src/verify/bounds/ball.hpp"
#include "src/verify/bounds/step_log.hpp"
#include "src/verify/network/fused/fused_network.hpp"
#include "src/verify/network/lanes.hpp"

namespace nir::verifier {

/// A list of one layer's neurons that never allocates after it is made.
class NeuronList {
 public:
  explicit NeuronList(std::size_t capacity) : neurons_(capacity + 1) {}

  /// Keeps the neurons below `count` that pass the test.
  void select(std::size_t count, auto&& test) {
    std::size_t size = 0;
    for (Neuron neuron = 0; neuron < count; ++neuron) {
      neurons_[size] = neuron;
      size += static_cast<std::size_t>(test(neuron));
    }
    size_ = size;
  }

  std::span<const Neuron> view() const { return {neurons_.data(), size_}; }

 private:
  std::vector<Neuron> neurons_;
  std::size_t size_ = 0;
};

/// The linear relaxation of a network over one box: two lines around each neuron, with all rounding charged to them.
/// Wherever `z` is a Box, it holds the pre-activation bounds of all layers, each at its layer's offset.
class Relaxation {
 public:
  /// With `s` the sum of a neuron's terms, without its bias: `slope * s + constant`. By neuron, as `z` is.
  struct Lines {
    std::vector<double> slope;
    std::vector<double> constant;
  };

  explicit Relaxation(const FusedNetwork& network);

  /// Ranges that say nothing yet.
  static void reset(const FusedNetwork& network, Box& z);

  struct SweepOptions {
    bool only_unstable = false;  ///< IBP leaves the other neurons as they are.
    std::size_t end = SIZE_MAX;  ///< The first layer that is left out.
    StepLog* log = nullptr;
  };

  /// Takes the layers in order: IBP, then `tighten(layer)`, then the lines. Returns false once a range is empty.
  bool sweep(const Box& inputs, Box& z, const SweepOptions& options, auto&& tighten) {
    if (z.lower.empty()) reset(*network_, z);
    set_inputs(inputs);
    for (std::size_t layer = 1; layer < std::min(options.end, network_->layers.size()); ++layer) {
      if (options.log) options.log->before_ibp(layer, z);
      tighten_by_ibp(layer, options.only_unstable ? find_unstable(layer, z) : all(layer), z);
      if (options.log) options.log->before_crown(layer, z);
      tighten(layer);
      if (has_empty_range(layer, z)) return false;
      relax(layer, z);
      if (options.log) options.log->relaxed(layer, *this);
    }
    return true;
  }

  /// By IBP alone.
  bool sweep(const Box& inputs, Box& z, std::size_t end = SIZE_MAX) {
    return sweep(inputs, z, {.end = end}, [](std::size_t) {});
  }

  /// Later passes bound only the inputs that are in both the ball, if there is one, and the box. It must outlive them.
  void set_ball(const RoundedBall* ball) { ball_ = ball; }
  const RoundedBall* ball() const { return ball_; }
  /// Only with a ball.
  const Box& box() const { return box_; }

  /// The lines for ranges that are already known.
  void relax(const Box& inputs, const Box& z);

  bool has_empty_range(std::size_t layer, const Box& z) const;

  /// The neurons whose ranges are worth tightening: those that `z` allows on both sides of zero at a ReLU, those on a
  /// curve that is not flat there, operands, and unbounded ones. Valid until the next call for this layer.
  std::span<const Neuron> find_unstable(std::size_t layer, const Box& z);

  /// How far the model's `z` may be from the layer's affine map in this box, once the earlier layers are relaxed.
  double noise(std::size_t layer, Neuron neuron) const { return noise_[network_->layers[layer].offset + neuron]; }

  /// What rounding and noise can add to a neuron's `z`, or to a bound that goes through it with coefficient one.
  double rounding_of(std::size_t layer, Neuron neuron) const;

  /// What underflow can add to any bound. Infinite once a range has reached outside its curve's domain, since the
  /// network may then have no value at all.
  double underflow() const;

  const FusedNetwork& network() const { return *network_; }
  const Lines& below() const { return below_; }
  const Lines& above() const { return above_; }

  /// Each `h` is within `radius` of `centre`, up to a rounding that its readers charge. For inputs none is left over.
  const double* centre(std::size_t layer) const { return centre_.data() + network_->layers[layer].offset; }
  const double* radius(std::size_t layer) const { return radius_.data() + network_->layers[layer].offset; }

  std::span<const Neuron> all(std::size_t layer) const { return {every_.data(), network_->layers[layer].size}; }

  /// The neurons whose `h` may be other than zero.
  std::span<const Neuron> live(std::size_t layer) const { return live_[layer].view(); }
  bool is_live(std::size_t layer, Neuron neuron) const { return radius(layer)[neuron] != 0; }

 private:
  void set_inputs(const Box& inputs);
  /// Of a product or an opaque layer it tightens all neurons: that is the only way in which they are bounded.
  void tighten_by_ibp(std::size_t layer, std::span<const Neuron> neurons, Box& z) const;
  void relax(std::size_t layer, const Box& z);
  double largest_source(const FusedLayer& layer) const;
  double error_rate(const FusedLayer& layer) const;
  void find_noise_after(std::size_t layer);
  void measure_terms(std::size_t layer);
  void relax_relus(std::size_t layer, const Box& z);
  void relax_curves(std::size_t layer, const Box& z);
  void relax_products(std::size_t layer, const Box& z);
  void store_enclosure(std::size_t layer, Neuron neuron, const Enclosure& enclosure, Interval z);
  void copy_ranges(const FusedLayer& layer, Box& z) const;
  void tighten_by_ends(const FusedLayer& layer, std::span<const Neuron> neurons, Box& z) const;
  void run_opaque(const FusedLayer& layer, Box& z) const;
  Interval values_of(std::size_t layer, std::size_t neuron) const;

  const FusedNetwork* network_;
  const RoundedBall* ball_ = nullptr;
  Box box_;
  Lines below_;
  Lines above_;
  std::vector<double> centre_;
  std::vector<double> radius_;
  std::vector<double> noise_;
  std::vector<double> magnitudes_;  // Of every `h`. Empty unless the network rounds.

  /// Bounds on the sums of the magnitudes of a layer's terms: `scale` times `sizes`, or times the rows' norms.
  struct TermSizes {
    double largest_norm = 0;
    double gain = 1;  ///< The largest norm of a row in any later layer, by which rounding here may grow.
    double scale = 0;
    std::vector<double> sizes;

    const double* of(const FusedLayer& layer) const { return sizes.empty() ? layer.row_norm.data() : sizes.data(); }
  };

  std::vector<TermSizes> term_sizes_;  // By layer.
  Box values_;  // The range of every `h`, with no rounding left over. Empty if the network has only ReLUs.
  std::vector<double> largest_;  // For each layer, a bound on the magnitudes of its `h`.
  double largest_so_far_ = 0;
  std::vector<Neuron> every_;
  std::vector<NeuronList> live_;
  std::vector<NeuronList> unstable_;
};

inline Interval range_of(const FusedLayer& layer, std::size_t neuron, const Box& z) {
  return {.lower = z.lower[layer.offset + neuron], .upper = z.upper[layer.offset + neuron]};
}

Interval half_product_range(Interval x, Interval y);

/// Whether every range lies in its curve's domain, and every opaque layer has a value. If not, nothing may be proved.
bool is_defined(const FusedNetwork& network, const Box& z);

/// Ranges of a layer's `h`, given those of its `z`.
Interval range_after_curve(const FusedLayer& layer, Neuron neuron, const Box& z);
Box ranges_after_curve(const FusedLayer& layer, const Box& z);

}  // namespace nir::verifier
