#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nir/cost.hpp>
#include <nir/graph.hpp>

/// A graph's costs as a table, with a row for each node or for each module.
namespace nir {

/// Fractions of a graph's totals, by `estimate`. An amount that is unknown has none, and is in no total.
struct CostShares {
  std::optional<double> parameters;
  std::optional<double> multiply_adds;
  std::optional<double> activations;
  std::optional<double> time;
};

struct LayerRow {
  std::string name;
  std::string op;      ///< Empty for a module.
  std::string module;  ///< The innermost one that a node is in.
  std::size_t nodes = 1;
  std::vector<Type> inputs;  ///< Of a node.
  std::vector<Type> outputs;
  Cost cost;
  std::optional<double> seconds;
  CostShares shares;
};

/// All but `graph` put the greatest first.
enum class LayerOrder : std::uint8_t { graph, parameters, multiply_adds, activations, time };

/// Takes "graph", "parameters", "multiply-adds", "activations" or "time". Throws `Error` for any other.
LayerOrder layer_order_named(std::string_view name);

struct LayerTableOptions {
  LayerOrder order = LayerOrder::graph;
  /// As for `module_of`. With 0 it is the least at which no module has half of the nodes, and there are modules only if
  /// they sum up most of the nodes in far fewer rows.
  int depth = 0;
};

struct LayerTable {
  std::vector<LayerRow> layers;   ///< Every node but the inputs and constants.
  std::vector<LayerRow> modules;  ///< The nodes that are in none share a row without a name.
  LayerRow total;
};

/// `seconds` is empty, or has a time for each of `graph.nodes()`, as a `Profile` does.
LayerTable layer_table(const Graph& graph, const LayerTableOptions& options = {}, std::span<const double> seconds = {});

}  // namespace nir
