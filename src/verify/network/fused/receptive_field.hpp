#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/query.hpp>

#include "src/verify/network/fused/fused_network.hpp"

// Receptive fields, which order and prune the intermediate bounds. No proof rests on them.
namespace nir::verifier {

bool has_convolution(const FusedNetwork& network);

/// Sorts a layer's neurons by position, so that those that are back-substituted together share most of their receptive
/// field.
void sort_by_position(const FusedNetwork& network, std::size_t layer, std::span<Neuron> neurons);

/// Which neurons the outputs of a query depend on, such as those under one cell of a detector's grid. This only saves
/// work: the others keep looser pre-activation bounds.
class Relevance {
 public:
  Relevance(const FusedNetwork& network, const Query& query);

  /// Those of the neurons that the query depends on. Valid until the next call.
  std::span<const Neuron> needed(std::size_t layer, std::span<const Neuron> neurons);

  /// Those of the others whose bounds are loose enough to raise the layer's rounding error, which is proportional to
  /// its largest magnitude. Valid until the next call.
  std::span<const Neuron> overgrown(std::size_t layer, std::span<const Neuron> neurons, const Box& z);

 private:
  const FusedNetwork* network_;
  std::vector<std::vector<bool>> is_needed_;  // By layer. Empty where all are.
  std::vector<Neuron> chosen_;
};

}  // namespace nir::verifier
