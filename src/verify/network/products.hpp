#pragma once

#include <cstddef>
#include <span>

#include <nir/network.hpp>

#include "src/verify/network/lanes.hpp"

namespace nir::verifier {

/// The operands of a product of a map with a block. Neuron `n` of a block is the `width` vectors from `n * width` on.
struct BlockProduct {
  std::size_t width = 1;
  const Lanes* from = nullptr;
  std::span<const Neuron> sources;  ///< The neurons of `from` that count; the others are taken as zero.
  Lanes* to = nullptr;
  std::span<const Neuron> targets;  ///< The neurons of `to` that are wanted; the others may be left with anything.
  bool accumulate = false;          ///< Add to what `to` holds.
};

/// `to = map * from`, where neurons that are no sources must hold zero. Returns the multiply-adds in each lane.
std::size_t multiply(const LinearMap& map, const BlockProduct& product);

/// `to = transpose(map) * from`. Returns the multiply-adds in each lane.
std::size_t multiply_transposed(const LinearMap& map, const BlockProduct& product);

}  // namespace nir::verifier
