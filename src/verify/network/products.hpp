#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <nir/network.hpp>

#include "src/verify/network/lanes.hpp"
#include "src/verify/network/map_algebra.hpp"

namespace nir::verifier {

/// A map of an earlier layer. Its copies share the weights.
struct FusedTerm {
  /// The weights as the products read them. Each precision and direction is laid out when a thread first needs it.
  struct Layouts;

  FusedTerm(std::size_t source_layer, SharedMap weights);

  std::size_t source;
  SharedMap shared_map;
  const LinearMap& map;
  std::shared_ptr<Layouts> layouts;
};

/// The operands of a product of a map with a block. Neuron `n` of a block is the `width` vectors from `n * width` on.
/// The lists may be in any order, but name no neuron twice. The work follows their lengths, not the size of the map.
template <AnyLanes Vector>
struct BlockProductOf {
  std::size_t width = 1;
  const Vector* from = nullptr;
  std::span<const Neuron> sources;  ///< The neurons of `from` that count; the others are taken as zero.
  Vector* to = nullptr;
  std::span<const Neuron> targets;  ///< The neurons of `to` that are wanted; the others may be left with anything.
  bool accumulate = false;          ///< Add to what `to` holds.
};

using BlockProduct = BlockProductOf<Lanes>;
using FloatBlockProduct = BlockProductOf<FloatLanes>;

/// `to = map * from`, where neurons that are no sources must hold zero. Returns the multiply-adds in each lane.
std::size_t multiply(const FusedTerm& term, const BlockProduct& product);
std::size_t multiply(const FusedTerm& term, const FloatBlockProduct& product);

/// `to = transpose(map) * from`. Returns the multiply-adds in each lane.
std::size_t multiply_transposed(const FusedTerm& term, const BlockProduct& product);
std::size_t multiply_transposed(const FusedTerm& term, const FloatBlockProduct& product);

/// Replaces `columns` by those in which some of the rows have an entry, each once: the rows' receptive field.
void reached_columns(const FusedTerm& term, std::span<const Neuron> rows, std::vector<Neuron>& columns);

}  // namespace nir::verifier
