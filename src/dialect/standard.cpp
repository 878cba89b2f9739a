#include "src/dialect/standard.hpp"

#include <functional>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "nir/splice.hpp"
#include "src/dialect/decompose.hpp"
#include "src/dialect/dialect.hpp"

namespace nir::dialect {
namespace {

std::optional<Values> standard_form(Builder& builder, const Graph& /*graph*/, const Node& node, const Values& copies) {
  Values operands = copies_of(node.inputs, copies);
  if (node.op.is<op::Rescale>()) return Values{spelled_out_rescale(node.op, operands)};
  if (node.op.is<op::Quantize>()) return Values{spelled_out_quantize(operands)};
  if (!is_dialect_call(node.op)) return std::nullopt;
  std::erase(operands, Value{});
  return builder.splice(*node.bodies.front().graph, operands,
                        {.keep_names = false, .drop_unused = true, .rewrite = standard_form});
}

// One for each way of rounding, at the first node that has it.
std::vector<Diagnostic> rounding_warnings(const Graph& graph) {
  std::map<bool, std::vector<const Node*>> by_way;
  for (const Node& node : graph.nodes()) {
    bool rescales = false;
    bool quantizes = false;
    const auto note = [&](const Graph& /*owner*/, const Node& inner) {
      rescales = rescales || inner.op.is<op::Rescale>();
      quantizes = quantizes || inner.op.is<op::Quantize>();
    };
    note(graph, node);
    for (const Body& body : node.bodies) visit_nodes(*body.graph, note);
    if (rescales || quantizes) by_way[rescales].push_back(&node);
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

StandardGraph in_standard_operators(const Graph& graph) {
  std::vector<Diagnostic> unknown;
  bool is_standard = true;
  visit_nodes(graph, [&](const Graph& owner, const Node& node) {
    is_standard = is_standard && !is_dialect_call(node.op) && node.op.domain() != op::fixed_point_domain;
    if (const auto* opaque = node.op.as<op::Opaque>(); opaque && is_instance(opaque->encoded)) {
      unknown.push_back({Severity::error, "cannot-express", owner.label(node), opaque->name,
                         "ONNX cannot express it: nir does not know what it computes"});
    }
  });
  if (!unknown.empty()) throw Error(Failure::unsupported, std::move(unknown));
  if (is_standard) return {graph};

  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values inputs;
  for (const ValueId input : graph.inputs()) inputs.push_back(builder.input({}, graph.type(input)));
  const Values results = builder.splice(graph, inputs, {.drop_unused = true, .rewrite = standard_form});
  for (const auto& [output, result] : std::views::zip(graph.outputs(), results)) builder.output(output.name, result);
  return {builder.finish(), rounding_warnings(graph)};
}

}  // namespace nir::dialect
