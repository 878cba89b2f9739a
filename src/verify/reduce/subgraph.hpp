#pragma once

#include <span>

#include <nir/graph.hpp>

namespace nir::verifier {

/// The part of a graph that computes `outputs` from `inputs`, which may be any of its values. One of its own
/// inputs that is cut off must have a fixed shape, and can still be asked for it.
Graph subgraph(const Graph& graph, std::span<const ValueId> inputs, std::span<const Output> outputs);

/// The node that computes a value's elements, before those that only reshape them.
const Node& origin_of(const Graph& graph, ValueId value);

}  // namespace nir::verifier
