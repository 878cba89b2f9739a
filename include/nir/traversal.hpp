#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include <nir/dim.hpp>
#include <nir/graph.hpp>

namespace nir {

/// Shows each node to `visit`, with the graph that it is in: first the graph's own, then those of its bodies.
/// Calls of one function may share a body, which is visited once.
void visit_nodes(const Graph& graph, const std::function<void(const Graph&, const Node&)>& visit);

/// Whether the node's results may differ between runs on the same operands: it, or a node of its bodies, is a random
/// operator or a Dropout that may be training.
bool draws_random_numbers(const Graph& graph, const Node& node);

/// Such as "Conv" or "com.microsoft.QGemm".
std::string qualified_name(const Op& op);

/// The operators that nir does not know, with how many nodes have each.
std::map<std::string, std::int64_t> unknown_operators(const Graph& graph);

/// A row-major position in a tensor as an index, such as "[0,2,1]".
std::string index_text(const Extents& extents, std::int64_t position);

}  // namespace nir
