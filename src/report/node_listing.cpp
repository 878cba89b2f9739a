#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/ops/structure.hpp>

#include "src/report/inspection.hpp"

namespace nir::report {
namespace {

std::string names(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const ValueId value : values) parts.push_back(value ? graph.name(value) : "_");
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string result_types(const Graph& graph, const Node& node) {
  std::vector<std::string> parts;
  parts.reserve(node.outputs.size());
  for (const ValueId value : node.outputs) parts.push_back(value ? to_string(graph.type(value)) : "_");
  return fmt::to_string(fmt::join(parts, ", "));
}

Cell operation(const Graph& graph, const Node& node) {
  const bool is_source = node.inputs.empty() && node.bodies.empty();
  std::string text = node.op.schema().domain == structural_domain ? qualified_name(node.op) : to_string(node.op);
  if (!is_source) text += fmt::format("({})", names(graph, node.inputs));
  if (node.op.is<op::Invalid>()) return {text + "  <- invalid", Tone::bad};
  if (node.op.is<op::Opaque>()) return {text + "  <- unknown operator", Tone::warning};
  return {text, is_source ? Tone::faint : Tone::plain};
}

void add_rows(std::vector<Row>& rows, const Graph& graph, const std::string& indent);

void add_body_rows(std::vector<Row>& rows, const Graph& graph, const Node& node, const std::string& indent) {
  for (const auto& [body, name] : std::views::zip(node.bodies, std::views::split(node.op.schema().bodies, ' '))) {
    const std::string captures = body.captured.empty() ? "" : " captures " + names(graph, body.captured);
    rows.push_back({{fmt::format("{}  {}{}:", indent, std::string_view(name), captures), Tone::strong}});
    if (body.failure) rows.push_back({{indent + "    fails if taken: " + to_string(*body.failure), Tone::warning}});
    if (body.graph) add_rows(rows, *body.graph, indent + "    ");
  }
}

void add_rows(std::vector<Row>& rows, const Graph& graph, const std::string& indent) {
  for (const Node& node : graph.nodes()) {
    rows.push_back(
        {{indent + names(graph, node.outputs)}, {result_types(graph, node), Tone::accent}, operation(graph, node)});
    if (!node.op.is<op::Call>()) add_body_rows(rows, graph, node, indent);
  }
  rows.push_back({{indent + "return " + names(graph, graph.output_values()), Tone::strong}});
}

}  // namespace

std::string node_listing(const Graph& graph, const Style& style) {
  std::vector<Row> rows;
  add_rows(rows, graph, "");
  return table(rows, style);
}

}  // namespace nir::report
