#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/query.hpp>

#include "src/verify/network/fused/fused_network.hpp"

// What a neuron depends on, by which bounding is ordered and pruned. No proof rests on it.
namespace nir::verifier {

bool has_convolution(const FusedNetwork& network);

/// Puts neurons of a layer that have about the same receptive field next to each other, so that a block of their rows
/// reaches little more than one row does.
void sort_by_position(const FusedNetwork& network, std::size_t layer, std::span<Neuron> neurons);

/// Which neurons the outputs of a query depend on. One cell of a detector's grid reads a small part of the last layers,
/// and those are the dearest to bound. This only saves work: whatever it leaves out keeps a wider range.
class Relevance {
 public:
  Relevance(const FusedNetwork& network, const Query& query);

  /// Those of the neurons that the query depends on. Valid until the next call.
  std::span<const Neuron> needed(std::size_t layer, std::span<const Neuron> neurons);

  /// Those of the others whose ranges are so wide that they would raise the charge for rounding, which follows a
  /// layer's largest value. Valid until the next call.
  std::span<const Neuron> overgrown(std::size_t layer, std::span<const Neuron> neurons, const Box& z);

 private:
  const FusedNetwork* network_;
  std::vector<std::vector<bool>> is_needed_;  // By layer. Empty where all are.
  std::vector<Neuron> chosen_;
};

}  // namespace nir::verifier
