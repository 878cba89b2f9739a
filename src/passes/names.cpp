#include "src/passes/names.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <nir/builder.hpp>
#include <nir/evaluator.hpp>

namespace nir::passes {
namespace {

using Names = std::vector<std::string>;

std::string_view role_of(Side side) { return side == Side::inputs ? "input" : "output"; }

Names names_of(const Graph& graph, Side side) {
  if (side == Side::outputs) return {std::from_range, graph.outputs() | std::views::transform(&Output::name)};
  return {std::from_range, graph.inputs() | std::views::transform([&](ValueId input) { return graph.name(input); })};
}

Order unchanged(std::size_t size) { return {std::from_range, std::views::iota(0UZ, size)}; }

/// How a refusal speaks of the two sides.
struct Parties {
  const char* code;
  std::string_view given;
  std::string_view own;
};

std::optional<Order> match(const Names& given, const Names& own, Side side, const Parties& parties) {
  if (given.size() != own.size()) return {};
  std::map<std::string_view, std::size_t> places;
  for (const auto& [place, name] : std::views::enumerate(own)) places.emplace(name, place);
  Order order;
  std::optional<std::size_t> moved;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto found = places.find(given[i]);
    if (found == places.end()) continue;
    order.push_back(found->second);
    if (!moved && given[i] != own[i]) moved = i;
  }
  if (order.empty()) return {};
  if (!moved) return unchanged(own.size());
  if (std::set(std::from_range, order).size() == own.size()) return order;
  throw Error(
      Failure::usage, parties.code,
      fmt::format(R"("{0}" is {1} {2} of {3} but {1} {4} of {5}, and their other {1}s do not all have the same )"
                  "names; give them the same names, or the same order",
                  given[*moved], role_of(side), *moved, parties.given, places.at(given[*moved]), parties.own));
}

}  // namespace

std::optional<Order> order_by_names(std::span<const QueryTensor> declared, const Graph& graph, Side side,
                                    std::string_view owner) {
  Names names;
  for (const QueryTensor& tensor : declared) {
    if (tensor.hidden.empty()) names.push_back(tensor.name);
  }
  return match(names, names_of(graph, side), side, {.code = "query-mismatch", .given = owner, .own = "the model"});
}

Graph reordered(const Graph& graph, Side side, const std::optional<Order>& order) {
  if (!order || std::ranges::is_sorted(*order)) return graph;
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values inputs(graph.inputs().size());
  for (const std::size_t place : side == Side::inputs ? *order : unchanged(inputs.size())) {
    inputs[place] = builder.input(graph.name(graph.inputs()[place]), graph.type(graph.inputs()[place]));
  }
  const Values results = builder.splice(graph, inputs);
  for (const std::size_t place : side == Side::outputs ? *order : unchanged(results.size())) {
    builder.output(graph.outputs()[place].name, results[place], graph.outputs()[place].declared);
  }
  return builder.finish();
}

Graph in_order_of(const Graph& second, const Graph& first) {
  const Parties parties{.code = "models-mismatch", .given = "the first model", .own = "the second"};
  Graph result = second;
  for (const Side side : {Side::inputs, Side::outputs}) {
    result = reordered(result, side, match(names_of(first, side), names_of(second, side), side, parties));
  }
  return result;
}

void require_same_order(const Query& query, const Graph& graph) {
  for (const Side side : {Side::inputs, Side::outputs}) {
    const auto order = order_by_names(side == Side::inputs ? query.inputs : query.outputs, graph, side, "the query");
    if (!order || std::ranges::is_sorted(*order)) continue;
    throw Error(Failure::usage, "query-mismatch",
                fmt::format("the query names the graph's {}s in another order; `pose` fits the one to the other",
                            role_of(side)));
  }
}

}  // namespace nir::passes
