#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <nir/data.hpp>
#include <nir/graph.hpp>

// Between the flat vectors of a query and the tensors of a graph.
namespace nir::verifier {

/// The type of each element of a graph's inputs. Throws `Error` unless their shapes are fixed.
std::vector<ElementType> input_types(const Graph& graph);

/// What becomes of a fraction in an integer input.
enum class Fractions : std::uint8_t { cast, round };

/// `flat` has an element for each of theirs.
std::vector<Data> to_tensors(const Graph& graph, std::span<const double> flat, Fractions fractions = Fractions::cast);

/// Throws `Error` for an integer that is no double.
std::vector<double> flatten(std::span<const Data> tensors);

}  // namespace nir::verifier
