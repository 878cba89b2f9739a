#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nir/cost.hpp>
#include <nir/file_attributes.hpp>
#include <nir/ops/control.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "nir/contrib/contrib.hpp"
#include "nir/shapes/axes.hpp"
#include "src/review/activations.hpp"

namespace nir {
namespace {

Cost cost_of_storing(const Tensor& tensor, std::int64_t per_byte) {
  return {.parameters = tensor.size() * (tensor.element_type() == ElementType::uint8 ? per_byte : 1),
          .parameter_bytes = ((tensor.size() * bit_width(tensor.element_type())) + 7) / 8};
}

// Hands each stored tensor to its first reader.
class Parameters {
 public:
  Parameters(const Graph& graph, const std::vector<bool>& is_fixed)
      : graph_(graph), is_fixed_(is_fixed), readers_(is_fixed.size()) {}

  Cost take(const Node& reader) {
    if (reader.op.domain() != contrib::microsoft_domain) return take(reader.uses(), 1);
    Cost cost;
    const std::vector<Attribute> attributes = file_attributes(reader.op);
    for (std::size_t i = 0; i < reader.inputs.size(); ++i) {
      if (!reader.inputs[i]) continue;
      cost += take({reader.inputs[i]}, contrib::weights_per_byte(reader.op.domain(), reader.op.name(), i, attributes));
    }
    return cost;
  }

 private:
  Cost take(std::vector<ValueId> pending, std::int64_t per_byte) {
    Cost cost;
    while (!pending.empty()) {
      const ValueId value = pending.back();
      pending.pop_back();
      // Equal tensors of the file are one value with several names.
      const std::size_t copies = std::max<std::size_t>(graph_[value].names.size(), 1);
      if (!is_fixed_[value.index] || readers_[value.index]++ >= copies) continue;
      const Node& producer = graph_.producer(value);
      if (const auto* constant = producer.op.as<op::Constant>()) cost += cost_of_storing(constant->value, per_byte);
      pending.append_range(producer.uses());
    }
    return cost;
  }

  const Graph& graph_;
  const std::vector<bool>& is_fixed_;
  std::vector<std::size_t> readers_;
};

// How often a body runs. For a Loop that is not known.
Dim runs_of(const Graph& graph, const Node& node) {
  const auto* scan = node.op.as<op::Scan>();
  if (scan == nullptr) return node.op.is<op::Loop>() ? Dim() : 1;
  const Shape& shape = graph.type(node.inputs[node.inputs.size() - scan->num_scan_inputs]).shape;
  return shape ? (*shape)[resolve_axis(scan->input_axis(0), shape->size())] : Dim();
}

// A branch costs as much as the dearer side.
Cost cost_of_bodies(const Graph& graph, const Node& node) {
  Cost sum;
  Dim most = 0;
  for (const Body& body : node.bodies) {
    Cost own;
    for (const Cost& cost : node_costs(*body.graph)) own += cost;
    sum += own;
    most = max(most, own.multiply_adds);
  }
  // The constants in an operator's own definition are no parameters of the model.
  if (contrib::is_call(node.op)) sum = {};
  return {.parameters = sum.parameters,
          .parameter_bytes = sum.parameter_bytes,
          .multiply_adds = most * runs_of(graph, node)};
}

// No rule has counted it.
bool has_unknown_work(const Graph& graph, const Node& node) {
  const auto is_untyped = [&](ValueId value) { return graph.type(value).kind == Type::Kind::unknown; };
  return node.op.is<op::Opaque>() || node.op.is<op::Invalid>() || std::ranges::any_of(node.uses(), is_untyped);
}

bool has_attention(const Graph& graph) {
  bool found = false;
  visit_nodes(graph, [&](const Graph&, const Node& node) {
    found = found || node.op.name() == "Softmax" || node.op.name().ends_with("Attention");
  });
  return found;
}

// The bytes of one step along the only axis in which the two differ.
std::optional<Dim> growth(const Type& past, const Type& present) {
  constexpr std::size_t least_rank = 3;
  if (!past.shape || !present.shape || past.element != present.element) return std::nullopt;
  if (past.shape->size() != present.shape->size() || past.shape->size() < least_rank) return std::nullopt;
  Dim bytes = static_cast<std::int64_t>(byte_width(past.element));
  int longer_axes = 0;
  for (const auto [before, after] : std::views::zip(*past.shape, *present.shape)) {
    if (certainly_less(after, before)) return std::nullopt;
    if (certainly_equal(before, after)) {
      bytes = bytes * before;
    } else {
      ++longer_axes;
    }
  }
  return longer_axes == 1 ? std::optional(bytes) : std::nullopt;
}

bool is_index(std::string_view part) { return part.find_first_not_of("0123456789") == std::string_view::npos; }

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  parameters += other.parameters;
  parameter_bytes += other.parameter_bytes;
  multiply_adds = multiply_adds + other.multiply_adds;
  activation_bytes = activation_bytes + other.activation_bytes;
  return *this;
}

std::vector<Cost> node_costs(const Graph& graph) {
  const std::vector<bool> is_fixed = review::fixed_values(graph);
  Parameters parameters(graph, is_fixed);
  std::vector<Cost> costs(graph.nodes().size());
  for (const auto [node, cost] : std::views::zip(graph.nodes(), costs)) {
    if (node.op.is<op::Input>() || node.op.is<op::Capture>()) continue;
    cost = review::has_own_bodies(node) ? cost_of_bodies(graph, node) : Cost{.multiply_adds = node.multiply_adds};
    if (has_unknown_work(graph, node)) cost.multiply_adds = Dim();
    if (std::ranges::all_of(node.outputs, [&](ValueId output) { return is_fixed[output.index]; })) continue;
    cost += parameters.take(node);
    for (const ValueId output : node.outputs) cost += {.activation_bytes = review::bytes_of(graph[output])};
  }
  return costs;
}

std::optional<Dim> cache_bytes_per_token(const Graph& graph) {
  std::optional<Dim> total;
  std::vector<bool> is_counted(graph.values().size());
  for (ValueId present : graph.output_values()) {
    while (graph.producer(present).op.name() == "Identity" && graph.producer(present).inputs.size() == 1) {
      present = graph.producer(present).inputs.front();
    }
    const Node& join = graph.producer(present);
    if (join.op.name() != "Concat" && join.op.name() != "CONCATENATION" && !join.op.name().ends_with("Attention")) {
      continue;
    }
    for (const ValueId past : join.uses()) {
      if (!graph.producer(past).op.is<op::Input>() || is_counted[past.index]) continue;
      if (const std::optional<Dim> bytes = growth(graph.type(past), graph.type(present))) {
        total = total.value_or(0) + *bytes;
        is_counted[past.index] = true;
        break;
      }
    }
  }
  return total && has_attention(graph) ? total : std::nullopt;
}

std::string module_of(const std::string& name, int depth) {
  // TFLite joins the names of fused operators with semicolons.
  std::string_view path = std::string_view(name).substr(0, name.find(';'));
  const char separator = path.contains('/') ? '/' : '.';
  if (path.starts_with(separator)) path.remove_prefix(1);
  std::size_t end = 0;
  for (std::size_t start = 0, next = 0; (next = path.find(separator, start)) != std::string_view::npos;) {
    // An index belongs to the list before it.
    if ((start == 0 || !is_index(path.substr(start, next - start))) && depth-- <= 0) break;
    end = next;
    start = next + 1;
  }
  return std::string(path.substr(0, end));
}

}  // namespace nir
