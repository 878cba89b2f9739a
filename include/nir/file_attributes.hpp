#pragma once

#include <string>
#include <vector>

#include <nir/graph.hpp>
#include <nir/op.hpp>

/// A node in the terms of the file that it came from, also where its operator has no struct.
namespace nir {

/// Every attribute that has a value. For a function or an unknown operator of ONNX, those that its node has.
/// For an operator of TFLite or TOSA, its options, and then how its tensors are quantized, such as "input.scale",
/// "input.zero_point" and "filter.quantized_dimension".
std::vector<Attribute> file_attributes(const Op& op);

/// What the operator calls each of the node's operands, such as "filter". Where it does not tell them apart, they are
/// numbered, such as "inputs[2]".
std::vector<std::string> operand_roles(const Node& node);

}  // namespace nir
