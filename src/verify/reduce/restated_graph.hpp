#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <nir/graph.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

using IndexPair = std::pair<std::uint32_t, std::uint32_t>;

/// Whether a proof rests on bounds over the reals alone, or also on what runs of the graph give.
enum class ProofBy : bool { bounds, bounds_and_runs };

/// A graph, and where the flat inputs, outputs and products of another are found in it.
struct RestatedGraph {
  Graph graph;
  std::vector<std::uint32_t> input_of;
  std::vector<std::uint32_t> output_of;  ///< Outputs that are the same value share an index, so that they cancel.
  /// For each of the products that a run may round, by its index here: the output that holds its magnitude.
  std::map<std::uint32_t, std::uint32_t> magnitude_of;
  bool may_overflow = false;  ///< Whether a run may take a product beyond the normal doubles, at either end.
};

/// Feeds equal inputs of one element type from a single input. The outputs stay in place, and the products follow them
/// in float64. The inputs among `integers` are cast from int64.
RestatedGraph restate_graph(const Graph& graph, std::span<const IndexPair> equal_inputs,
                            std::span<const Monomial> products, ProofBy proof,
                            std::span<const std::uint32_t> integers = {});

}  // namespace nir::verifier
