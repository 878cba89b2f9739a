#include "src/passes/survey.hpp"

#include <algorithm>

#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>
#include <nir/passes.hpp>
#include <nir/traversal.hpp>

namespace nir {

bool passes::is_quantized(const Op& op) { return op.schema().quantization != QuantizationStyle::none; }

bool passes::is_quantized(const Graph& graph) {
  bool found = false;
  visit_nodes(graph, [&](const Graph& owner, const Node& node) {
    // A plain Cast quantizes to these.
    const auto is_minifloat = [&](ValueId value) {
      const ElementType element = owner.type(value).element;
      return is_float(element) && bit_width(element) <= 8;
    };
    found = found || is_quantized(node.op) || std::ranges::any_of(node.outputs, is_minifloat);
  });
  return found;
}

bool passes::only_reshapes(const Op& op) {
  return op.is<op::Identity>() || op.is<op::Reshape>() || op.is<op::Flatten>() || op.is<op::Squeeze>() ||
         op.is<op::Unsqueeze>();
}

std::map<std::string, std::int64_t> count_operators(const Graph& graph) {
  std::map<std::string, std::int64_t> counts;
  visit_nodes(graph, [&](const Graph&, const Node& node) {
    const bool only_holds = node.op.is<op::Input>() || node.op.is<op::Capture>() || node.op.is<op::Constant>();
    if (!only_holds) ++counts[qualified_name(node.op)];
  });
  return counts;
}

std::int64_t constant_bytes(const Graph& graph) {
  std::int64_t bytes = 0;
  visit_nodes(graph, [&](const Graph&, const Node& node) {
    if (const auto* constant = node.op.as<op::Constant>()) {
      bytes += (constant->value.size() * bit_width(constant->value.element_type()) + 7) / 8;
    }
  });
  return bytes;
}

}  // namespace nir
