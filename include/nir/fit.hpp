#pragma once

#include <span>
#include <string_view>

#include <nir/graph.hpp>
#include <nir/query.hpp>

namespace nir {

/// The graph with its open dimensions fixed as the query needs them. If the query declares the model's own names, the
/// graph's inputs or outputs take the query's order. An output whose shape depends on the data is held to one shape:
/// the graph fails where it has another.
/// Throws `Error`, naming both sides, if the query's inputs or outputs are not the model's.
Graph fit_to_query(const Graph& model, const Query& query);

/// The same with a model for each of the query's networks, even for those that are equal to another. Where there are
/// several, or hidden values, the result is one graph whose inputs and outputs are the query's tensors, by their names.
Graph fit_to_query(std::span<const Graph> models, const Query& query);

/// The same for inputs alone: a tensor for each of the model's, or one flat tensor for them all. Shapes may differ in
/// dimensions of size 1, and a flat one fits any of its size. Without tensors, open dimensions become 1.
/// `owner` says in messages whose tensors these are.
Graph fit_to_inputs(const Graph& model, std::span<const QueryTensor> inputs, std::string_view owner);

/// The same for the inputs of another graph, whose shapes are fixed, as `compare` needs it. Outputs take that one's
/// order too, if they have the same names.
Graph fit_to_inputs_of(const Graph& model, const Graph& other, std::string_view owner);

}  // namespace nir
