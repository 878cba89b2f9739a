#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <nir/graph.hpp>

#include "src/verify/reduce/restated_graph.hpp"

namespace nir::verifier {

/// A number for each flat output. Two have the same if they are the same real function once each pair of inputs is
/// equal, as are the outputs of two copies of a network.
std::vector<std::uint32_t> equal_outputs(const Graph& graph, std::span<const IndexPair> equal_inputs);

}  // namespace nir::verifier
