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

// A graph or a body, as far as it has been drawn.
struct Scene {
  const Graph& graph;
  std::vector<std::string> names;
  std::optional<std::size_t> frame;
  // For each value, the box that it comes from. A weight comes from none.
  std::vector<std::optional<std::size_t>> sources = decltype(sources)(names.size());

  Scene inside(const Body& body, std::size_t body_frame) const {
    std::vector<std::string> captured;
    for (const ValueId value : body.captured) captured.push_back(names[value.index]);
    Scene inner{*body.graph, value_names(*body.graph, captured), body_frame};
    for (const auto& [capture, outer] : std::views::zip(body.graph->captures(), body.captured)) {
      inner.sources[capture.index] = sources[outer.index];
    }
    return inner;
  }

  std::string value_text(ValueId value) const {
    if (!value) return "omitted";
    const std::optional<Tensor>& constant = graph[value].constant;
    return fmt::format("{}: {}{}", names[value.index], to_string(graph.type(value)),
                       constant ? few_elements(*constant) : "");
  }
};

Drawing::Kind kind_of(const Op& op) {
  if (op.is<op::Invalid>()) return Drawing::Kind::faulty;
  return op.is<op::Opaque>() ? Drawing::Kind::unknown : Drawing::Kind::operation;
}

class DrawingBuilder {
 public:
  explicit DrawingBuilder(const Model& model) {
    for (const Diagnostic& diagnostic : model.diagnostics) diagnostics_.emplace(diagnostic.node, &diagnostic);
    const Graph& graph = model.graph;
    Scene scene{graph, value_names(graph, {})};
    add_nodes(scene);
    for (const Output& output : graph.outputs()) {
      const std::size_t box = add_box({Drawing::Kind::output, output.name, to_string(graph.type(output.value))});
      add_arrow(scene.sources[output.value.index], box, graph.type(output.value));
    }
  }

  Drawing finish() { return std::move(drawing_); }

 private:
  void add_nodes(Scene& scene) {
    for (const Node& node : scene.graph.nodes()) {
      if (node.op.is<op::Constant>() || node.op.is<op::Capture>()) continue;
      const std::size_t box =
          node.op.is<op::Input>() ? add_input(scene, node.outputs.front()) : add_operation(scene, node);
      for (const ValueId output : node.outputs) {
        if (output) scene.sources[output.index] = box;
      }
    }
  }

  std::size_t add_input(const Scene& scene, ValueId input) {
    return add_box({.kind = Drawing::Kind::input,
                    .title = scene.names[input.index],
                    .name = to_string(scene.graph.type(input)),
                    .frame = scene.frame});
  }

  // A function is one box. Any other body comes before its node, with arrows from what it returns.
  std::size_t add_operation(const Scene& scene, const Node& node) {
    std::vector<std::pair<std::optional<std::size_t>, const Type*>> incoming;
    std::set<ValueId> seen;
    for (const ValueId input : node.inputs) {
      if (input && seen.insert(input).second) {
        incoming.emplace_back(scene.sources[input.index], &scene.graph.type(input));
      }
    }
    for (const auto& [body, name] : std::views::zip(node.bodies, std::views::split(node.op.schema().bodies, ' '))) {
      if (node.op.is<op::Call>() || !body.graph) continue;
      const std::string title = fmt::format("{} of {}", std::string_view(name), scene.graph.label(node));
      drawing_.frames.push_back({printable(title), scene.frame});
      Scene inner = scene.inside(body, drawing_.frames.size() - 1);
      add_nodes(inner);
      for (const Output& output : inner.graph.outputs()) {
        incoming.emplace_back(inner.sources[output.value.index], &inner.graph.type(output.value));
      }
    }
    const std::size_t position = add_box(box_of(scene, node));
    for (const auto& [source, type] : incoming) add_arrow(source, position, *type);
    return position;
  }

  Drawing::Box box_of(const Scene& scene, const Node& node) const {
    Drawing::Box box{.kind = kind_of(node.op),
                     .title = qualified_name(node.op),
                     .name = scene.graph.label(node),
                     .frame = scene.frame};
    for (auto [entry, end] = diagnostics_.equal_range(box.name); entry != end; ++entry) {
      box.details.emplace_back(to_string(entry->second->severity), entry->second->message);
      if (entry->second->severity == Severity::error) box.kind = Drawing::Kind::faulty;
    }
    for (const ValueId input : node.inputs) box.details.emplace_back("operand", scene.value_text(input));
    for (const ValueId output : node.outputs) box.details.emplace_back("result", scene.value_text(output));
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

Drawing draw(const Model& model) { return DrawingBuilder(model).finish(); }

}  // namespace nir::report
