#include "src/report/drawing.hpp"

#include <map>
#include <ranges>
#include <set>
#include <string_view>

#include <fmt/format.h>
#include <nir/ops/structure.hpp>

#include "src/report/inspection.hpp"

namespace nir::report {
namespace {

// For each value of a graph, the box that it comes from. A weight comes from none.
using Sources = std::vector<std::optional<std::size_t>>;

std::string value_text(const Graph& graph, ValueId value) {
  if (!value) return "omitted";
  const std::optional<Tensor>& constant = graph[value].constant;
  const std::string type = to_string(graph.type(value));
  const std::string elements = constant ? to_string(AttributeValue(*constant)) : type;
  return fmt::format("{}: {}", graph.name(value), elements.starts_with(type) ? elements : type + " = " + elements);
}

Drawing::Kind kind_of(const Op& op) {
  if (op.is<op::Invalid>()) return Drawing::Kind::faulty;
  return op.is<op::Opaque>() ? Drawing::Kind::unknown : Drawing::Kind::operation;
}

class Draughtsman {
 public:
  explicit Draughtsman(const Model& model) {
    for (const Diagnostic& diagnostic : model.diagnostics) diagnostics_.emplace(diagnostic.node, &diagnostic);
    const Graph& graph = model.graph;
    const Sources sources = add_graph(graph, {}, std::nullopt);
    for (const Output& output : graph.outputs()) {
      const std::size_t box = add_box({Drawing::Kind::output, output.name, to_string(graph.type(output.value))});
      add_arrow(sources[output.value.index], box, graph.type(output.value));
    }
  }

  Drawing finish() { return std::move(drawing_); }

 private:
  Sources add_graph(const Graph& graph, const Sources& captured, std::optional<std::size_t> frame) {
    Sources sources(graph.values().size());
    for (const auto& [capture, source] : std::views::zip(graph.captures(), captured)) sources[capture.index] = source;
    for (const Node& node : graph.nodes()) {
      if (node.op.is<op::Constant>() || node.op.is<op::Capture>()) continue;
      const std::size_t box = node.op.is<op::Input>() ? add_input(graph, node.outputs.front(), frame)
                                                      : add_operation(graph, node, sources, frame);
      for (const ValueId output : node.outputs) {
        if (output) sources[output.index] = box;
      }
    }
    return sources;
  }

  std::size_t add_input(const Graph& graph, ValueId input, std::optional<std::size_t> frame) {
    return add_box({.kind = Drawing::Kind::input,
                    .title = graph.name(input),
                    .name = to_string(graph.type(input)),
                    .frame = frame});
  }

  // A function is one box. Any other body comes before its node, with arrows from what it returns.
  std::size_t add_operation(const Graph& graph, const Node& node, const Sources& sources,
                            std::optional<std::size_t> frame) {
    std::vector<std::pair<std::optional<std::size_t>, const Type*>> incoming;
    std::set<ValueId> seen;
    for (const ValueId input : node.inputs) {
      if (input && seen.insert(input).second) incoming.emplace_back(sources[input.index], &graph.type(input));
    }
    for (const auto& [body, name] : std::views::zip(node.bodies, std::views::split(node.op.schema().bodies, ' '))) {
      if (node.op.is<op::Call>() || !body.graph) continue;
      Sources captured;
      for (const ValueId value : body.captured) captured.push_back(sources[value.index]);
      drawing_.frames.push_back({printable(fmt::format("{} of {}", std::string_view(name), graph.label(node))), frame});
      const Sources inner = add_graph(*body.graph, captured, drawing_.frames.size() - 1);
      for (const Output& output : body.graph->outputs()) {
        incoming.emplace_back(inner[output.value.index], &body.graph->type(output.value));
      }
    }
    Drawing::Box box = box_of(graph, node);
    box.frame = frame;
    const std::size_t position = add_box(std::move(box));
    for (const auto& [source, type] : incoming) add_arrow(source, position, *type);
    return position;
  }

  Drawing::Box box_of(const Graph& graph, const Node& node) const {
    Drawing::Box box{.kind = kind_of(node.op), .title = qualified_name(node.op), .name = graph.label(node)};
    for (auto [entry, end] = diagnostics_.equal_range(box.name); entry != end; ++entry) {
      box.details.emplace_back(to_string(entry->second->severity), entry->second->message);
      if (entry->second->severity == Severity::error) box.kind = Drawing::Kind::faulty;
    }
    for (const ValueId input : node.inputs) box.details.emplace_back("operand", value_text(graph, input));
    for (const ValueId output : node.outputs) box.details.emplace_back("result", value_text(graph, output));
    if (node.op.schema().domain != structural_domain) {
      for (const auto& [name, value] : node.op.all_attributes()) box.details.emplace_back(name, to_string(value));
    }
    if (node.multiply_adds != Dim(0)) box.details.emplace_back("multiply-adds", to_string(node.multiply_adds));
    return box;
  }

  std::size_t add_box(Drawing::Box box) {
    box.title = printable(box.title);
    box.name = printable(box.name);
    for (auto& [label, text] : box.details) text = printable(text);
    drawing_.boxes.push_back(std::move(box));
    return drawing_.boxes.size() - 1;
  }

  void add_arrow(std::optional<std::size_t> from, std::size_t to, const Type& type) {
    if (from) drawing_.arrows.push_back({*from, to, printable(to_string(type))});
  }

  std::multimap<std::string, const Diagnostic*> diagnostics_;
  Drawing drawing_;
};

}  // namespace

Drawing draw(const Model& model) { return Draughtsman(model).finish(); }

}  // namespace nir::report
