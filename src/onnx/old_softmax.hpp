#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <nir/graph.hpp>

// Before opset 13, Softmax and its kin spanned all axes from `axis` on. The reader wraps such a node in a Flatten and a
// Reshape, which the writer takes off again.
namespace nir::onnx {

// If the node is that Reshape, and the opset has the old meaning: one node for all three, with its attribute as it is
// to be written.
std::optional<Node> old_softmax(const Graph& graph, const Node& node, std::int64_t version);

// For each node, whether only such a Reshape needs it.
std::vector<bool> softmax_wrappings(const Graph& graph, std::int64_t version);

}  // namespace nir::onnx
