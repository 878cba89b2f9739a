#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace nir::onnx {

// A node's position, and the position of a node whose result it reads.
using Dependency = std::pair<std::size_t, std::size_t>;

// Shows the nodes in groups, each after all that it depends on. Nodes share a group only if they depend on each other.
void for_each_in_order(std::size_t count, const std::vector<Dependency>& dependencies,
                       const std::function<void(std::span<const std::size_t>)>& visit);

}  // namespace nir::onnx
