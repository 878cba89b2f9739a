#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace nir::onnx {

// A node's position, and the position of a node whose result it reads.
using Dependency = std::pair<std::size_t, std::size_t>;

// The nodes in groups, each after all that it depends on. Nodes share a group only if they depend on each other.
std::vector<std::vector<std::size_t>> order_nodes(std::size_t count, const std::vector<Dependency>& dependencies);

}  // namespace nir::onnx
