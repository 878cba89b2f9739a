#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <nir/graph.hpp>

namespace nir::onnx {

// A node in the terms of one opset.
struct Form {
  // A value of the graph, which may be omitted, or a constant that only this opset needs.
  using Operand = std::variant<ValueId, Tensor>;

  std::vector<Operand> operands;
  std::vector<Attribute> attributes;
  std::string_view op_type;  // If not empty, its name in the opset.
  std::string_view caveat;   // Where it may compute something else.
};

// The node as this version of its domain has it, or else why that version cannot say what the node means.
std::variant<Form, std::string> downgrade(const Graph& graph, const Node& node, std::int64_t version);

}  // namespace nir::onnx
