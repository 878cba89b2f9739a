#pragma once

#include <optional>
#include <string>

#include <nir/builder.hpp>

namespace nir::verifier {

struct FusedGroup {
  Value result;
  std::string kernel;  ///< Such as `QGemm at node "fc2"`.
};

/// If a node ends a group that onnxruntime has an integer kernel for, adds that kernel. A group is an operator whose
/// operands are dequantized, then perhaps a Relu or a Clip, then QuantizeLinear; or such a matrix product alone.
/// The arguments are those of a `Rewrite`.
std::optional<FusedGroup> fuse_group(Builder& builder, const Graph& graph, const Node& last, const Values& copies);

}  // namespace nir::verifier
