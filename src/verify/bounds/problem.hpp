#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/element_type.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>

#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier {

/// Pre-activation bounds that hold in every region.
struct KnownBounds {
  Box z;
  bool are_by_crown = false;  ///< Then another pass would gain nothing in the layers that have them.
};

/// A query, the network that it is about, and the fused form of that network.
struct Problem {
  const Query& query;
  const Network& network;
  const FusedNetwork& fused;
  std::span<const ElementType> input_types;  ///< Empty if all inputs range over the reals.
  const Network* written = nullptr;    ///< If `network` is a rewriting of this one, whose rounding is the model's.
  const KnownBounds* known = nullptr;  ///< From a forward pass or an earlier search.

  const Network& as_written() const { return written == nullptr ? network : *written; }
  bool is_integer(std::size_t input) const { return !input_types.empty() && nir::is_integer(input_types[input]); }
};

/// An input that may be a counterexample to one case.
struct Candidate {
  std::size_t region = 0;
  std::uint32_t case_index = 0;
  std::vector<double> inputs;
};

/// The smallest box of doubles around a region.
void enclose(const Region& region, Box& box);

/// The same around all of a query's regions, of which it must have one.
Box hull_of(std::span<const Region> regions);
inline Box hull_of(const Query& query) { return hull_of(query.regions); }

}  // namespace nir::verifier
