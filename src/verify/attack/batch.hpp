#pragma once

#include <cstddef>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/network/blocks.hpp"
#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier {

/// Values and gradients of a network at many points at once, in float32. Nothing here is trusted.
class Batch {
 public:
  /// It has a point in each lane of `width` vectors. After a stop, both passes return early with meaningless results.
  Batch(const FusedNetwork& network, std::size_t width, std::stop_token stop);

  std::size_t width() const { return width_; }

  /// The block of one input or output: its values around `forward`, and its gradients around `backward`.
  FloatLanes* input(std::size_t index) { return block(0) + (index * width_); }
  FloatLanes* output(std::size_t index) { return block(live_.size() - 1) + (index * width_); }

  void forward();

  /// Replaces the inputs and outputs by gradients of zero.
  void clear();

  /// Adds to the inputs' gradients what the outputs' gradients contribute, at the points of the last `forward`.
  /// Where an activation's derivative is zero, `leak` stands in for it.
  void backward(float leak = 0);

 private:
  std::size_t first_vector(std::size_t layer) const { return network_->layers[layer].offset * width_; }
  FloatLanes* block(std::size_t layer) { return values_.data() + first_vector(layer); }

  std::span<const Neuron> passing(std::size_t layer, float leak) const;

  const FusedNetwork* network_;
  std::size_t width_;
  std::stop_token stop_;
  Blocks<FloatLanes> values_;
  Blocks<FloatLanes> derivatives_;
  std::vector<Neuron> every_;
  std::vector<std::vector<Neuron>> live_;  // For each layer, the neurons that are active at some point.
  std::vector<bool> has_gradients_;
};

}  // namespace nir::verifier
