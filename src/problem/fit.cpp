#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <nir/builder.hpp>
#include <nir/fit.hpp>
#include <nir/load.hpp>

#include "src/passes/classifiers.hpp"
#include "src/passes/extract.hpp"
#include "src/passes/names.hpp"
#include "src/passes/same_layout.hpp"
#include "src/problem/mismatch.hpp"
#include "src/problem/open_outputs.hpp"

namespace nir {
namespace {

using passes::Order;
using passes::Side;

Extents open_as_ones(const Dims& dims) {
  Extents extents;
  for (const Dim& dim : dims) extents.push_back(dim.number().value_or(1));
  return extents;
}

/// The shape for an input that is to hold `given`: that shape itself if it can be, else one of as many elements.
Extents choose_extents(const Shape& shape, const Extents& given) {
  if (!shape) return given;
  Extents aligned(shape->size() - std::min(shape->size(), given.size()), 1);
  aligned.append_range(given);
  const auto admits = [](const Dim& dim, std::int64_t extent) { return dim.number().value_or(extent) == extent; };
  if (std::ranges::equal(*shape, aligned, admits)) return aligned;

  Extents extents = open_as_ones(*shape);
  const std::int64_t fixed = element_count(extents);
  if (std::ranges::count(*shape, false, &Dim::is_number) == 1 && fixed > 0 && element_count(given) % fixed == 0) {
    const auto open = std::ranges::find(*shape, false, &Dim::is_number) - shape->begin();
    extents[static_cast<std::size_t>(open)] = element_count(given) / fixed;
  }
  return extents;
}

/// Some exporters write 0 for a batch of any size, and VNN-LIB's users read it so.
Graph with_empty_batches_open(const Graph& graph) {
  const auto is_empty_batch = [&](ValueId input) {
    const Shape& shape = graph.type(input).shape;
    return shape && !shape->empty() && shape->front() == Dim(0);
  };
  if (std::ranges::none_of(graph.inputs(), is_empty_batch)) return graph;
  Builder builder;
  Values inputs;
  for (const ValueId input : graph.inputs()) {
    Type type = graph.type(input);
    if (type.shape && is_empty_batch(input)) type.shape->front() = Dim();
    inputs.push_back(builder.input(graph.name(input), type));
  }
  const Values results = builder.splice(graph, inputs);
  for (const auto& [output, result] : std::views::zip(graph.outputs(), results)) builder.output(output.name, result);
  return builder.finish();
}

void check_tensor(const QueryTensor& given, const Type& type, std::string_view owner, std::string_view role) {
  const std::optional<Extents> extents = type.extents();
  const bool same_shape = !extents || same_layout(given.shape, *extents);
  if (!same_shape || (given.element_type != "real" && given.element_type != to_string(type.element))) {
    reject_query(fmt::format("{} has {} as {}{}, but the model's {} is {}", owner, given.name, given.element_type,
                             to_string(given.shape), role, to_string(type)));
  }
}

void check_side(const Graph& graph, std::span<const ValueId> values, std::span<const QueryTensor> given,
                std::string_view owner, std::string_view role) {
  if (given.size() == 1 && (values.size() != 1 || given.front().shape.size() == 1)) {
    Dim size = 0;
    for (const ValueId value : values) size = size + graph.type(value).size();
    if (size.is_number() && std::cmp_not_equal(*size.number(), given.front().size())) {
      reject_query(fmt::format("{} has {} {} elements, but the model has {}", owner, given.front().size(), role,
                               to_string(size)));
    }
  }
  if (given.size() != values.size()) return;
  for (const auto& [tensor, value] : std::views::zip(given, values)) {
    check_tensor(tensor, graph.type(value), owner, role);
  }
}

void check_count(std::size_t declared, std::size_t actual, std::string_view owner, std::string_view role) {
  if (declared != actual) {
    reject_query(fmt::format("{} has {} {} tensors, but the model has {}", owner, declared, role, actual));
  }
}

std::vector<QueryTensor> tensors_of(std::span<const QueryTensor> tensors, std::size_t network) {
  return {std::from_range, tensors | std::views::filter([&](const auto& tensor) { return tensor.network == network; })};
}

std::string owner_of(const Query& query, std::size_t network) {
  return query.networks.size() > 1 ? "network " + query.networks[network].name : "the query";
}

std::size_t original_of(const Query& query, std::size_t network) {
  while (network < query.networks.size() && query.networks[network].equal_to.value_or(network) < network) {
    network = *query.networks[network].equal_to;
  }
  return network;
}

/// No two variables of a query have one name, so of the networks whose models have the same names, only one can use
/// them. One that is equal to it declares the same tensors in the same order. Of any other, the order is anybody's
/// guess.
std::optional<Order> order_of(std::span<const Graph> models, const Query& query, std::size_t network, Side side) {
  const auto order_as = [&](std::size_t other) {
    return passes::order_by_names(tensors_of(side == Side::inputs ? query.inputs : query.outputs, other),
                                  models[network], side, owner_of(query, other));
  };
  if (std::optional<Order> own = order_as(network)) return own;
  for (std::size_t other = 0; other < models.size(); ++other) {
    std::optional<Order> order = order_as(other);
    if (!order || std::ranges::is_sorted(*order)) continue;
    if (original_of(query, other) == original_of(query, network)) return order;
    reject_query(
        fmt::format("{} has the {} of {}'s model in another order than that model, and {} could mean either; "
                    "declare both in their models' order",
                    owner_of(query, other), side == Side::inputs ? "inputs" : "outputs", owner_of(query, network),
                    owner_of(query, network)));
  }
  return {};
}

/// The network's part of the query's first box, if there is one.
std::span<const InputRange> box_of(const Query& query, std::size_t network) {
  if (query.regions.empty()) return {};
  std::size_t first = 0;
  for (const QueryTensor& tensor : query.inputs) first += tensor.network < network ? tensor.size() : 0;
  const std::span<const InputRange> box = query.regions.front().box;
  return box.subspan(std::min(first, box.size()));
}

/// A query that declares just the other outputs leaves a classifier's maps alone.
Graph with_declared_outputs(const Graph& model, const Query& query, std::size_t network) {
  const Graph others = passes::without_maps(model);
  if (others.outputs().size() == model.outputs().size()) return model;
  if (query.version > 1) {
    const std::vector<QueryTensor> outputs = tensors_of(query.outputs, network);
    const auto declared =
        std::ranges::count_if(outputs, [](const QueryTensor& output) { return output.hidden.empty(); });
    return declared == std::ssize(others.outputs()) ? others : model;
  }
  const Graph fitted = fit_to_inputs(others, tensors_of(query.inputs, network), owner_of(query, network));
  Dim size = 0;
  for (const ValueId value : fitted.output_values()) size = size + fitted.type(value).size();
  return size == static_cast<std::int64_t>(query.output_size()) ? others : model;
}

Graph fit_network(std::span<const Graph> models, const Query& query, std::size_t network) {
  const std::string owner = owner_of(query, network);
  const std::vector<QueryTensor> inputs = tensors_of(query.inputs, network);
  std::vector<QueryTensor> outputs = tensors_of(query.outputs, network);
  std::erase_if(outputs, [](const QueryTensor& tensor) { return !tensor.hidden.empty(); });
  Graph graph = models[network];
  if (query.version > 1) {
    check_count(inputs.size(), graph.inputs().size(), owner, "input");
    check_count(outputs.size(), graph.outputs().size(), owner, "output");
    for (const Side side : {Side::inputs, Side::outputs}) {
      graph = passes::reordered(graph, side, order_of(models, query, network, side));
    }
  }
  graph = fit_to_inputs(graph, inputs, owner);
  std::vector<std::optional<Extents>> declared;
  for (const auto& [tensor, output] : std::views::zip(outputs, graph.outputs())) {
    const Shape& shape = graph.type(output.value).shape;
    const bool is_declared = shape && outputs.size() == graph.outputs().size();
    declared.push_back(is_declared ? std::optional(choose_extents(shape, tensor.shape)) : std::nullopt);
  }
  graph = with_open_outputs_fixed(graph, box_of(query, network), declared);
  check_side(graph, graph.output_values(), outputs, owner, "output");
  return graph;
}

ValueId find_hidden(const Graph& graph, const QueryTensor& tensor) {
  if (const std::optional<ValueId> value = graph.find(tensor.hidden)) {
    check_tensor(tensor, graph.type(*value), "the query", "value");
    return *value;
  }
  const auto node = std::ranges::find(graph.nodes(), tensor.hidden, &Node::name);
  const bool is_node = node != graph.nodes().end() && !node->outputs.empty();
  reject_query(
      fmt::format("the query has {} as \"{}\", but the model has no value of that name{}", tensor.name, tensor.hidden,
                  is_node ? fmt::format("; that node's output is \"{}\"", graph.name(node->outputs.front())) : ""));
}

/// The graph with an output for each of the tensors, hidden or not.
Graph with_hidden_outputs(const Graph& graph, std::span<const QueryTensor> tensors) {
  std::vector<Output> outputs;
  auto next = graph.outputs().begin();
  for (const QueryTensor& tensor : tensors) {
    outputs.push_back(
        {.name = tensor.name, .value = tensor.hidden.empty() ? next++->value : find_hidden(graph, tensor)});
  }
  return passes::extract(graph, passes::inputs_at(graph, graph.inputs()), outputs, passes::KeptNames::shown);
}

}  // namespace

Graph fit_to_inputs(const Graph& model, std::span<const QueryTensor> inputs, std::string_view owner) {
  const Graph graph = with_empty_batches_open(
      passes::reordered(model, Side::inputs, passes::order_by_names(inputs, model, Side::inputs, owner)));
  if (inputs.size() > 1) check_count(inputs.size(), graph.inputs().size(), owner, "input");
  ShapeChoices choices;
  for (const auto& [position, input] : std::views::enumerate(graph.inputs())) {
    const Type& type = graph.type(input);
    if (!type.is_tensor() || type.extents()) continue;
    if (inputs.size() == graph.inputs().size()) {
      choices.inputs[graph.name(input)] = choose_extents(type.shape, inputs[static_cast<std::size_t>(position)].shape);
    } else if (type.shape) {
      choices.inputs[graph.name(input)] = open_as_ones(*type.shape);
    }
  }
  Graph fixed = choices.empty() ? graph : fix_shapes(graph, choices);
  check_side(fixed, fixed.inputs(), inputs, owner, "input");
  return fixed;
}

Graph fit_to_inputs_of(const Graph& model, const Graph& other, std::string_view owner) {
  std::vector<QueryTensor> inputs;
  for (const ValueId input : other.inputs()) {
    inputs.push_back({.name = other.name(input), .shape = other.type(input).extents().value_or(Extents())});
  }
  const Graph matched = passes::in_order_of(model, other);
  try {
    check_count(other.inputs().size(), model.inputs().size(), owner, "input");
    return fit_to_inputs(matched, inputs, owner);
  } catch (const Error& error) {
    if (error.failure() != Failure::usage) throw;
    throw Error(Failure::usage, "models-mismatch",
                "the models must take the same inputs: " + error.diagnostics().front().message);
  }
}

Graph fit_to_query(std::span<const Graph> models, const Query& query) {
  if (models.size() != std::max<std::size_t>(1, query.networks.size())) {
    reject_query(
        fmt::format("the query declares {} networks, but there are {} models", query.networks.size(), models.size()));
  }
  std::vector<Graph> numeric;
  for (const Graph& model : models) {
    numeric.push_back(passes::with_numeric_outputs(with_declared_outputs(model, query, numeric.size())));
  }
  if (models.size() == 1 && std::ranges::all_of(query.outputs, &std::string::empty, &QueryTensor::hidden)) {
    return fit_network(numeric, query, 0);
  }
  Builder builder;
  for (std::size_t network = 0; network < models.size(); ++network) {
    const std::vector<QueryTensor> outputs = tensors_of(query.outputs, network);
    const Graph graph = with_hidden_outputs(fit_network(numeric, query, network), outputs);
    Values inputs;
    for (const auto& [tensor, input] : std::views::zip(tensors_of(query.inputs, network), graph.inputs())) {
      inputs.push_back(builder.input(tensor.name, graph.type(input)));
    }
    for (const auto& [tensor, result] :
         std::views::zip(outputs, builder.splice(graph, inputs, {.keep_names = false}))) {
      builder.output(tensor.name, result);
    }
  }
  return builder.finish();
}

Graph fit_to_query(const Graph& model, const Query& query) {
  for (const QueryNetwork& network : query.networks | std::views::drop(1)) {
    if (!network.equal_to) reject_query(fmt::format("the query's network {} needs a model of its own", network.name));
  }
  return fit_to_query(std::vector(std::max<std::size_t>(1, query.networks.size()), model), query);
}

}  // namespace nir
