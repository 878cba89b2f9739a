#pragma once

#include <span>
#include <vector>

#include <nir/graph.hpp>

namespace nir {

// Chooses the values to keep with their channels last: those on the way from one convolution to another, through nodes
// whose kernels take that order. `nodes` are in the order in which they run, and the other lists go by value.
std::vector<bool> choose_channels_last(const Graph& graph, std::span<const Node* const> nodes,
                                       const std::vector<bool>& is_constant, const std::vector<bool>& must_stay);

}  // namespace nir
