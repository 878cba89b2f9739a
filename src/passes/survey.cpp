#include "src/passes/survey.hpp"

#include <nir/ops/generator.hpp>
#include <nir/ops/structure.hpp>
#include <nir/passes.hpp>

namespace nir {
namespace {

template <class Visit>
void for_each_node(const Graph& graph, const Visit& visit) {
  passes::any_node(graph, [&](const Node& node) {
    visit(node);
    return false;
  });
}

}  // namespace

bool passes::is_quantized(const Op& op) { return op.schema().signature.contains("zero_point"); }

bool passes::is_quantized(const Graph& graph) {
  return any_node(graph, [](const Node& node) { return is_quantized(node.op); });
}

bool passes::is_random(const Op& op, const Facts* third_operand) {
  if (!op.is<op::Dropout>()) return op.schema().is_random;
  return third_operand && !(third_operand->constant && third_operand->constant->to_integers() == Extents{0});
}

std::map<std::string, std::int64_t> count_operators(const Graph& graph) {
  std::map<std::string, std::int64_t> counts;
  for_each_node(graph, [&](const Node& node) {
    const bool only_holds = node.op.is<op::Input>() || node.op.is<op::Capture>() || node.op.is<op::Constant>();
    if (!only_holds) ++counts[std::string(node.op.name())];
  });
  return counts;
}

std::int64_t constant_bytes(const Graph& graph) {
  std::int64_t bytes = 0;
  for_each_node(graph, [&](const Node& node) {
    if (const auto* constant = node.op.as<op::Constant>()) {
      bytes += (constant->value.size() * bit_width(constant->value.element_type()) + 7) / 8;
    }
  });
  return bytes;
}

}  // namespace nir
