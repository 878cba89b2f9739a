#pragma once

#include <vector>

#include <nir/builder.hpp>

// Copying graphs and nodes, beside `Builder::splice`.
namespace nir {

// A copy with the same inputs and outputs. A body that rejects its shapes in the copy fails only if it is run.
Graph rewritten(const Graph& graph, const Folder& fold, const SpliceOptions& options);

// `copies` has, by value index, the copy of each value so far. An omitted operand stays omitted.
Values copies_of(const std::vector<ValueId>& values, const Values& copies);

// Adds the node, with its bodies, and returns its results.
Values copy_node(Builder& builder, const Node& node, const Values& copies, const SpliceOptions& options);

}  // namespace nir
