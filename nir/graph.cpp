#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <nir/graph.hpp>
#include <nir/ops/structure.hpp>

namespace nir {

std::vector<ValueId> Node::uses() const {
  std::vector<ValueId> used = inputs;
  std::erase(used, ValueId{});
  for (const Body& body : bodies) used.append_range(body.captured);
  return used;
}

Graph::Graph() : parts_(std::make_shared<Parts>()) {}

std::string Graph::name(ValueId value) const {
  const std::vector<std::string>& names = (*this)[value].names;
  return names.empty() ? fmt::format("%{}", value.index) : names.front();
}

std::string Graph::label(const Node& node) const {
  return node.name.empty() && !node.outputs.empty() ? name(node.outputs.front()) : node.name;
}

std::optional<ValueId> Graph::find(std::string_view name) const {
  for (const Output& output : outputs()) {
    if (output.name == name) return output.value;
  }
  for (std::uint32_t index = 0; index < values().size(); ++index) {
    if (std::ranges::contains(values()[index].names, name)) return ValueId{index};
  }
  return std::nullopt;
}

std::vector<bool> Graph::needed_for(std::span<const ValueId> values) const {
  std::vector<bool> needed(nodes().size());
  for (const ValueId value : values) needed[(*this)[value].node] = true;
  for (std::size_t node = nodes().size(); node-- > 0;) {
    if (!needed[node]) continue;
    for (const ValueId used : nodes()[node].uses()) needed[(*this)[used].node] = true;
  }
  return needed;
}

std::vector<ValueId> Graph::output_values() const {
  return {std::from_range, outputs() | std::views::transform(&Output::value)};
}

std::vector<Diagnostic> unrunnable_nodes(const Graph& graph) {
  std::vector<Diagnostic> found;
  for (const Node& node : graph.nodes()) {
    const auto report = [&](const char* code, std::string message) {
      found.emplace_back(Severity::error, code, graph.label(node), std::string(node.op.name()), std::move(message));
    };
    if (const auto* opaque = node.op.as<op::Opaque>()) {
      const char* dot = opaque->domain.empty() ? "" : ".";
      report("unsupported-operator", fmt::format("nir cannot run {}{}{}", opaque->domain, dot, opaque->name));
    }
    if (node.op.is<op::Invalid>()) report("invalid-node", "the node was rejected when the graph was built");
    for (const Body& body : node.bodies) found.append_range(unrunnable_nodes(*body.graph));
  }
  return found;
}

}  // namespace nir
