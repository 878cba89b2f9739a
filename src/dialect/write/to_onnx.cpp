#include "src/dialect/write/to_onnx.hpp"

#include <map>
#include <utility>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "nir/splice.hpp"
#include "src/dialect/dialect.hpp"
#include "src/dialect/write/decompose.hpp"

namespace nir::dialect {
namespace {

std::optional<Values> onnx_form(Builder& builder, const Graph& /*graph*/, const Node& node, const Values& copies) {
  Values operands = copies_of(node.inputs, copies);
  if (node.op.is<op::Rescale>()) return Values{spelled_out_rescale(node.op, operands)};
  if (node.op.is<op::Quantize>()) return Values{spelled_out_quantize(node.op, operands)};
  if (node.op.is<op::DoublingHighMul>()) return Values{spelled_out_high_product(operands)};
  if (!is_dialect_call(node.op)) return std::nullopt;
  std::erase(operands, Value{});
  return builder.splice(*node.bodies.front().graph, operands,
                        {.keep_names = false, .drop_unused = true, .rewrite = onnx_form});
}

template <class Struct>
bool is(const Graph& /*graph*/, const Node& node) {
  return node.op.is<Struct>();
}

// One for each way of rounding, at the first node that has it.
std::vector<Diagnostic> rounding_warnings(const Graph& graph) {
  std::map<bool, std::vector<const Node*>> by_way;
  for (const Node& node : graph.nodes()) {
    const bool rescales =
        holds_within(graph, node, is<op::Rescale>) || holds_within(graph, node, is<op::DoublingHighMul>);
    if (rescales || holds_within(graph, node, is<op::Quantize>)) by_way[rescales].push_back(&node);
  }
  std::vector<Diagnostic> warnings;
  for (const auto& [rescales, nodes] : by_way) {
    warnings.push_back(
        {Severity::warning, "rounding-spelled-out", graph.label(*nodes.front()), std::string(nodes.front()->op.name()),
         fmt::format(
             "ONNX's quantized operators cannot match its {}, so that is spelled out in plain arithmetic{}. The "
             "results are the same, but other tools will not see a quantized model",
             rescales ? "fixed-point rounding" : "rounding of ties away from zero",
             nodes.size() == 1 ? "" : fmt::format(", here and in {} more", nodes.size() - 1))});
  }
  return warnings;
}

}  // namespace

OnnxGraph in_onnx_operators(const Graph& graph) {
  std::vector<Diagnostic> unknown;
  bool is_onnx = true;
  visit_nodes(graph, [&](const Graph& owner, const Node& node) {
    is_onnx = is_onnx && !is_dialect_call(node.op) && node.op.domain() != op::fixed_point_domain;
    if (const auto* opaque = node.op.as<op::Opaque>(); opaque && is_call_data(opaque->encoded)) {
      unknown.push_back({Severity::error, "cannot-express", owner.label(node), opaque->name,
                         "ONNX cannot express it: nir does not know what it computes"});
    }
  });
  if (!unknown.empty()) throw Error(Failure::unsupported, std::move(unknown));
  if (is_onnx) return {graph};
  const Graph exact = without_enclosures(graph);
  return {rewritten(exact, fold_constants, {.drop_unused = true, .rewrite = onnx_form}), rounding_warnings(exact)};
}

}  // namespace nir::dialect
