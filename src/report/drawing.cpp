#include "src/report/drawing.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string_view>

#include <fmt/format.h>
#include <nir/file_attributes.hpp>
#include <nir/ops/structure.hpp>

#include "src/report/inspection.hpp"

namespace nir::report {
namespace {

constexpr int deepest_module = 12;
// Per-channel scales fit, and the thousands of thresholds of a forest do not swell the page.
constexpr std::size_t longest_attribute = 20'000;

std::vector<std::string> modules_in(const std::string& name) {
  std::vector<std::string> parts;
  std::size_t known = 0;
  for (int depth = 0; depth <= deepest_module; ++depth) {
    const std::string path = module_of(name, depth);
    // At depth 0 there is only an index that the name starts with.
    if (path.size() <= known && depth > 0) break;
    if (path.empty()) continue;
    parts.push_back(printable(path.substr(parts.empty() ? 0 : known + 1)));
    known = path.size();
  }
  return parts;
}

// A graph or a body, as far as it has been drawn.
struct Scene {
  const Graph& graph;
  std::vector<std::string> names;
  std::optional<std::size_t> frame;
  std::vector<std::string> modules;  // of the node that it is a body of, and then its own title
  // For each value, the box that it comes from. A weight comes from none.
  std::vector<std::optional<std::size_t>> sources = decltype(sources)(names.size());

  Scene inside(const Body& body, std::size_t body_frame, std::vector<std::string> around) const {
    std::vector<std::string> captured;
    for (const ValueId value : body.captured) captured.push_back(names[value.index]);
    Scene inner{*body.graph, value_names(*body.graph, captured), body_frame, std::move(around)};
    for (const auto& [capture, outer] : std::views::zip(body.graph->captures(), body.captured)) {
      inner.sources[capture.index] = sources[outer.index];
    }
    return inner;
  }

  // A body's nodes often repeat the modules of the node that it belongs to.
  std::vector<std::string> modules_around(const Node& node) const {
    const std::vector<std::string> own = modules_in(graph.label(node));
    std::vector<std::string> all = modules;
    all.insert(all.end(), std::ranges::mismatch(own, modules).in1, own.end());
    return all;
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

void add_operands(Drawing::Box& box, const Scene& scene, const Node& node) {
  for (const auto& [input, role] : std::views::zip(node.inputs, operand_roles(node))) {
    const std::optional<Tensor> weight =
        input && !scene.sources[input.index] ? scene.graph[input].constant : std::nullopt;
    if (weight) {
      box.weights.push_back({.role = role, .name = printable(scene.names[input.index]), .value = *weight});
    } else {
      box.operands.emplace_back(role, scene.value_text(input));
    }
  }
}

void add_attributes(Drawing::Box& box, const Op& op) {
  for (const auto& [name, value] : file_attributes(op)) {
    const std::string text = shortened(printable(to_string(value)), longest_attribute);
    // TFLite's name for it, and that of onnxruntime's fused operators.
    if ((name == "fused_activation_function" || name == "activation") && text != "NONE") box.activation = text;
    box.attributes.emplace_back(name, text);
  }
}

class DrawingBuilder {
 public:
  explicit DrawingBuilder(const Model& model) : costs_(node_costs(model.graph)) {
    for (const Diagnostic& diagnostic : model.diagnostics) diagnostics_.emplace(diagnostic.node, &diagnostic);
    const Graph& graph = model.graph;
    Scene scene{graph, value_names(graph, {})};
    add_nodes(scene);
    for (const Output& output : graph.outputs()) {
      const std::size_t box = add_box({.kind = Drawing::Kind::output,
                                       .title = output.name,
                                       .name = to_string(graph.type(output.value)),
                                       .values = {output.name}});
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
      drawing_.boxes[box].source = &node;
      if (!scene.frame) place_in_model(drawing_.boxes[box], scene.graph, node);
    }
  }

  void place_in_model(Drawing::Box& box, const Graph& graph, const Node& node) const {
    box.node = &node - graph.nodes().data();
    box.cost = costs_[*box.node];
    for (const ValueId output : node.outputs) {
      if (output) box.values.append_range(graph[output].names);
    }
  }

  std::size_t add_input(const Scene& scene, ValueId input) {
    return add_box({.kind = Drawing::Kind::input,
                    .title = scene.names[input.index],
                    .name = to_string(scene.graph.type(input)),
                    .frame = scene.frame,
                    .modules = scene.modules});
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
      std::vector<std::string> around = scene.modules_around(node);
      around.push_back(drawing_.frames.back().title);
      Scene inner = scene.inside(body, drawing_.frames.size() - 1, std::move(around));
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
                     .frame = scene.frame,
                     .modules = scene.modules_around(node)};
    for (auto [entry, end] = diagnostics_.equal_range(box.name); entry != end; ++entry) {
      box.diagnostics.emplace_back(to_string(entry->second->severity), entry->second->message);
      if (entry->second->severity == Severity::error) box.kind = Drawing::Kind::faulty;
    }
    add_operands(box, scene, node);
    for (const ValueId output : node.outputs) box.results.emplace_back("result", scene.value_text(output));
    add_attributes(box, node.op);
    return box;
  }

  std::size_t add_box(Drawing::Box box) {
    box.title = printable(box.title);
    box.name = printable(box.name);
    for (Drawing::Lines* lines : {&box.diagnostics, &box.attributes, &box.operands, &box.results}) {
      for (auto& line : *lines) line = {printable(line.first), printable(line.second)};
    }
    drawing_.boxes.push_back(std::move(box));
    return drawing_.boxes.size() - 1;
  }

  void add_arrow(std::optional<std::size_t> from, std::size_t to, const Type& type) {
    if (from) drawing_.arrows.push_back({*from, to, printable(to_string(type))});
  }

  std::multimap<std::string, const Diagnostic*> diagnostics_;
  std::vector<Cost> costs_;
  Drawing drawing_;
};

}  // namespace

Drawing draw(const Model& model) { return DrawingBuilder(model).finish(); }

}  // namespace nir::report
