#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <nir/network.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/products.hpp"

namespace nir::verifier {

/// How a layer's `h` follows from its `z`.
enum class LayerKind : std::uint8_t {
  relu,   ///< By `slope_below_zero`. This is also a layer without a curve.
  curve,  ///< By `curve_of`: a smooth curve or a step.
  /// Neurons `2i` and `2i + 1` are copies of two factors, and the `h` of each is half their product. Their one reader
  /// weighs both alike, so that every pass has equal coefficients on them. Their lines hold only when added.
  product,
  /// `h = z`, and it has no terms: the ranges of its `z` are all that is known of it. Its noise is infinite.
  opaque,
};

/// What is known of all the layers that were merged into a layer. Each implies those after it.
enum class Weights : std::uint8_t {
  copying,   ///< Each `z` is exactly one earlier `h`.
  positive,  ///< No weight or bias is negative, so that none has cancelled.
  any,
};

/// An affine map and something element-wise after it. Its pre-activations are `z = sum(term.map * h[term.source]) +
/// bias`, give or take `noise`, where `h` are the activations of an earlier layer. Layer 0 is the input. The vectors
/// are padded to whole `Lanes` with neurons that are always zero.
struct FusedLayer {
  std::size_t size = 0;
  std::size_t offset = 0;  ///< Of its first neuron, in an array with the padded neurons of every layer.
  LayerId origin = 0;      ///< The Network's layer that it ends in. For an added copy of the output, one past the last.
  std::vector<FusedTerm> terms;
  std::vector<double> bias;
  std::vector<double> noise;  ///< Empty for none.

  LayerKind kind = LayerKind::relu;
  std::vector<double> slope_below_zero;  ///< One where there is no curve, and NaN unless it is a ReLU.
  Curve curve = Curve::leaky_relu;
  std::vector<double> parameters;  ///< Of a curve that is no ReLU, if it takes any.
  layer::Opaque opaque;            ///< Its arguments are neurons of fused layers.
  /// Which neurons a product or an opaque layer reads, so that their ranges matter even where they are linear.
  /// Empty for none.
  std::vector<bool> is_operand;

  // Merging layers rounds. Row `i` has weights whose magnitudes sum to at most `row_norm[i]` and a bias of magnitude at
  // most `bias_magnitude[i]`, and they differ from the real ones by at most `relative_error` times as much.
  std::vector<double> row_norm;
  std::vector<double> bias_magnitude;
  double relative_error = 0;
  bool has_own_weights = true;  ///< None is a sum, so each is also within `relative_error` of its own magnitude.
  Weights weights = Weights::copying;

  // The model's own arithmetic; see running_error.hpp. A proof takes it, and the noise, from `Relaxation::noise`.
  double rounding = 0;
  double load_of_sources = 0;
  double load_of_bias = 0;

  bool rounds() const { return rounding > 0 || load_of_sources > 0; }
  bool may_overflow(double largest_source) const {
    return rounds() && !((load_of_sources * (largest_source + 1)) + load_of_bias < 1);
  }

  std::size_t padded_size() const { return bias.size(); }
  double noise_of(std::size_t neuron) const { return noise.empty() ? 0 : noise[neuron]; }

  /// For every kind but a product.
  ElementCurve curve_of(std::size_t neuron) const {
    if (kind == LayerKind::curve) return {curve, parameters, neuron};
    return ElementCurve(Curve::leaky_relu, kind == LayerKind::relu ? slope_below_zero[neuron] : 1);
  }
};

/// A Network in the form that is fast to bound, with the error of getting there.
struct FusedNetwork {
  std::vector<FusedLayer> layers;  ///< The last one is the output.
  /// For each layer that was not merged into a later one, the layer whose `h` it is.
  std::vector<std::size_t> layer_of;
  std::size_t neuron_count = 0;  ///< With padding.
  std::size_t longest_sum = 0;   ///< No sum in a pass through the layers has more terms.
  bool finite = true;            ///< Whether every weight, bias and slope is.
  bool only_relus = true;        ///< Whether every layer is one.
  bool rounds = false;           ///< Whether any layer does.

  std::size_t input_size() const { return layers.front().size; }
  bool has_opaque_layer() const { return std::ranges::contains(layers, LayerKind::opaque, &FusedLayer::kind); }
  const FusedLayer& output() const { return layers.back(); }
};

inline std::size_t layer_at(const FusedNetwork& network, NeuronId id) {
  const auto next = std::ranges::upper_bound(network.layers, std::size_t{id}, {}, &FusedLayer::offset);
  return static_cast<std::size_t>(next - network.layers.begin()) - 1;
}

enum class Fusion : bool { merge_layers, keep_every_layer };

FusedNetwork fuse(const Network& network, Fusion fusion = Fusion::merge_layers);

}  // namespace nir::verifier
