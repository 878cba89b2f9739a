#include <algorithm>
#include <array>
#include <functional>
#include <ranges>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include <nir/layer_table.hpp>
#include <nir/ops/structure.hpp>

namespace nir {
namespace {

constexpr int deepest_module = 16;
// In the order of `LayerOrder`, after `graph`.
constexpr std::array share_members{&CostShares::parameters, &CostShares::multiply_adds, &CostShares::activations,
                                   &CostShares::time};

void add_to(std::optional<double>& sum, std::optional<double> part) {
  if (part) sum = sum.value_or(0) + *part;
}

void add_to(LayerRow& sum, const LayerRow& row) {
  sum.nodes += row.nodes;
  sum.cost += row.cost;
  add_to(sum.seconds, row.seconds);
  for (const auto member : share_members) add_to(sum.shares.*member, row.shares.*member);
}

// Its shares are still amounts.
LayerRow row_of(const Graph& graph, const Node& node, const Cost& cost, std::optional<double> seconds) {
  LayerRow row{.name = graph.label(node), .op = std::string(node.op.name()), .cost = cost, .seconds = seconds};
  row.module = module_of(row.name, deepest_module);
  for (const ValueId input : node.inputs) {
    if (input) row.inputs.push_back(graph.type(input));
  }
  for (const ValueId output : node.outputs) row.outputs.push_back(graph.type(output));
  row.shares = {.parameters = static_cast<double>(cost.parameters),
                .multiply_adds = estimate(cost.multiply_adds),
                .activations = estimate(cost.activation_bytes),
                .time = seconds};
  return row;
}

void divide_by_totals(std::vector<LayerRow>& rows) {
  for (const auto member : share_members) {
    double total = 0;
    for (const LayerRow& row : rows) total += (row.shares.*member).value_or(0);
    for (LayerRow& row : rows) {
      if (std::optional<double>& share = row.shares.*member; share && total > 0) *share /= total;
    }
  }
}

std::vector<LayerRow> modules_at(const std::vector<LayerRow>& layers, int depth) {
  std::vector<LayerRow> modules;
  std::unordered_map<std::string, std::size_t> places;
  for (const LayerRow& layer : layers) {
    const auto [place, is_new] = places.try_emplace(module_of(layer.name, depth), modules.size());
    if (is_new) modules.push_back({.name = place->first, .nodes = 0});
    add_to(modules[place->second], layer);
  }
  return modules;
}

// 0 if the names have no hierarchy to speak of.
int telling_depth(const std::vector<LayerRow>& layers) {
  const auto loose = std::ranges::count_if(layers, &std::string::empty, &LayerRow::module);
  if (2 * loose >= std::ssize(layers)) return 0;
  for (int depth = 1; depth <= deepest_module; ++depth) {
    std::unordered_map<std::string, std::size_t> sizes;
    for (const LayerRow& layer : layers) ++sizes[module_of(layer.name, depth)];
    if (2 * sizes.size() > layers.size()) return depth - 1;
    if (2 * std::ranges::max(std::views::values(sizes)) < layers.size()) return depth;
  }
  return 1;
}

void sort_rows(std::vector<LayerRow>& rows, LayerOrder order) {
  if (order == LayerOrder::graph) return;
  const auto member = share_members.at(std::to_underlying(order) - 1);
  std::ranges::stable_sort(rows, std::greater(), [&](const LayerRow& row) { return row.shares.*member; });
}

}  // namespace

LayerOrder layer_order_named(std::string_view name) {
  constexpr std::array<std::string_view, 5> names{"graph", "parameters", "multiply-adds", "activations", "time"};
  const auto* const found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<LayerOrder>(found - names.begin());
  throw Error(Failure::usage, "usage",
              fmt::format("layers are sorted by parameters, multiply-adds, activations or time, not by \"{}\"", name));
}

LayerTable layer_table(const Graph& graph, const LayerTableOptions& options, std::span<const double> seconds) {
  if (!seconds.empty() && seconds.size() != graph.nodes().size()) {
    throw Error(Failure::usage, "usage", "the times are not those of this graph's nodes");
  }
  if (seconds.empty() && options.order == LayerOrder::time) {
    throw Error(Failure::usage, "usage", "sorting by time needs a profile");
  }
  LayerTable table{.total = {.nodes = 0}};
  const std::vector<Cost> costs = node_costs(graph);
  for (std::size_t index = 0; index < costs.size(); ++index) {
    const Node& node = graph.nodes()[index];
    if (node.op.is<op::Input>() || node.op.is<op::Capture>() || node.op.is<op::Constant>()) continue;
    table.layers.push_back(
        row_of(graph, node, costs[index], seconds.empty() ? std::nullopt : std::optional(seconds[index])));
  }
  divide_by_totals(table.layers);
  for (const LayerRow& layer : table.layers) add_to(table.total, layer);
  if (const int depth = options.depth > 0 ? options.depth : telling_depth(table.layers); depth > 0) {
    table.modules = modules_at(table.layers, depth);
  }
  if (options.depth <= 0 &&
      std::ranges::count_if(table.modules, [](const LayerRow& row) { return !row.name.empty(); }) < 2) {
    table.modules.clear();
  }
  sort_rows(table.layers, options.order);
  sort_rows(table.modules, options.order);
  return table;
}

}  // namespace nir
