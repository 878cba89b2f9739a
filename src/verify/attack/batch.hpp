#pragma once

#include <cstddef>
#include <stop_token>
#include <vector>

#include "src/verify/certify/fused_network.hpp"
#include "src/verify/network/lanes.hpp"

namespace nir::verifier {

/// Values and gradients of a network at `max_block_lanes` points at once. Nothing here is trusted.
class Batch {
 public:
  /// After a stop, both passes return early with meaningless results.
  Batch(const FusedNetwork& network, std::stop_token stop);

  /// The block of one input or output: its values around `forward`, and its gradients around `backward`.
  Lanes* input(std::size_t index) { return block(network_->stages.front()) + (index * max_block_width); }
  Lanes* output(std::size_t index) { return block(network_->output()) + (index * max_block_width); }

  void forward();

  /// Replaces all values by gradients of zero.
  void clear();

  /// Adds to the inputs' gradients what the outputs' gradients contribute, at the points of the last `forward`.
  void backward();

 private:
  Lanes* block(const Stage& stage) { return values_.data() + (stage.offset * max_block_width); }

  const FusedNetwork* network_;
  std::stop_token stop_;
  std::vector<Lanes> values_;
  std::vector<Lanes> derivatives_;
  std::vector<Neuron> every_;
  std::vector<std::vector<Neuron>> live_;  // For each stage, the neurons that are other than flat at some point.
};

}  // namespace nir::verifier
