#pragma once

#include <span>

#include <nir/diagnostic.hpp>
#include <nir/graph.hpp>

// A query counts through the outputs' elements, so an output whose shape depends on the data must be held to one shape.
namespace nir::verifier {

/// The graph whose outputs have these shapes. It fails at an input where one has another, so nothing is proved there.
Graph with_output_shapes(const Graph& graph, std::span<const Extents> shapes);

/// Whether that is why a run has failed.
bool is_about_output_shape(const Error& error);

}  // namespace nir::verifier
