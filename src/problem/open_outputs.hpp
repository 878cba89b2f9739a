#pragma once

#include <optional>
#include <span>

#include <nir/graph.hpp>
#include <nir/query.hpp>

namespace nir {

/// The graph with each output whose shape depends on the data held to the shape that it has in the middle of the box,
/// or at zeros if that is empty. The graph's inputs have fixed shapes. `declared` has a shape to take instead for some
/// outputs, by position.
Graph with_open_outputs_fixed(const Graph& graph, std::span<const InputRange> box,
                              std::span<const std::optional<Extents>> declared = {});

}  // namespace nir
