#pragma once

#include <string_view>
#include <vector>

#include <nir/problem.hpp>

// Regions that are not written as a query. Each function throws `Error` unless the region fits and holds an input.
namespace nir {

/// A graph whose inputs have fixed shapes, and a box in their own values.
struct FittedBox {
  Graph graph;
  std::vector<InputRange> box;
  std::optional<Ball> ball;  ///< If only a part of the box counts.

  Query query(std::size_t output_size) &&;
};

FittedBox fit_box(const Model& model, const InputRange& range);
FittedBox fit_box(const Model& model, const ShapedBox& box);
FittedBox fit_box(const Model& model, const Neighbourhood& around);

/// Narrows the ranges of truth values to 0 and 1, and gives an integer that has no bound that of its type.
void close_ranges(Query& query, const Graph& graph);

/// Throws `Error` if data of this type cannot be meant for the input. `owner` says whose data it is.
void check_element_type(const Graph& graph, ValueId input, ElementType given, std::string_view owner);

}  // namespace nir
