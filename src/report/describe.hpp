#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <nir/data.hpp>
#include <nir/diagnostic.hpp>
#include <nir/graph.hpp>
#include <nir/type.hpp>

#include "src/report/json.hpp"

/// The library's types as every command's JSON has them.
namespace nir::report {

/// Objects of "severity", "code", "node", "op" and "message". A missing node or operator is null.
Json describe(const Diagnostic& diagnostic);
Json describe(const std::vector<Diagnostic>& diagnostics);

/// An integer, a formula as a string, or null.
Json describe(const Dim& dim);

/// "name", "dtype" and "shape". What is no tensor has its whole type as its "dtype".
Json::Object describe(std::string_view name, const Type& type);

/// A tensor's elements, flat and row-major; a sequence's items, each with its type; a map's keys and values; or null.
Json contents(const Data& data);

/// In the form of its outputs.
std::vector<Output> named_inputs(const Graph& graph);
/// The number of elements of each. Their shapes are fixed.
std::vector<std::size_t> sizes_of(const Graph& graph, std::span<const Output> tensors);
/// A flat vector, cut into these tensors.
Json by_name(std::span<const Output> tensors, std::span<const std::size_t> sizes, std::span<const double> values);
Json by_name(const Graph& graph, std::span<const Output> tensors, std::span<const double> values);

}  // namespace nir::report
