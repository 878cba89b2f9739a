#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <nir/graph.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

using IndexPair = std::pair<std::uint32_t, std::uint32_t>;

/// A graph, and where the flat inputs, outputs and products of another are found in it.
struct RestatedGraph {
  Graph graph;
  std::vector<std::uint32_t> input_of;
  std::vector<std::uint32_t> output_of;  ///< Outputs that are the same value share an index, so that they cancel.
};

/// Feeds equal inputs of one element type from a single input. The outputs stay in place, and the products follow them
/// in float64.
RestatedGraph restate_graph(const Graph& graph, std::span<const IndexPair> equal_inputs,
                            std::span<const Monomial> products);

}  // namespace nir::verifier
