#pragma once

#include <functional>

#include <nir/graph.hpp>

namespace nir::dialect {

// The graph with each node that does not fit replaced by older forms or simpler operators that do. A node for which
// there are none stays as it is.
Graph taken_apart(const Graph& graph, const std::function<bool(const Graph&, const Node&)>& fits);

}  // namespace nir::dialect
