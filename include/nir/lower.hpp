#pragma once

#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/graph.hpp>
#include <nir/network.hpp>

namespace nir {

/// The nodes that keep a graph from being lowered, each with the reason. It reads no weights.
/// Open dimensions are no obstacle, since a query fixes them.
std::vector<Diagnostic> obstacles(const Graph& graph);

/// The nodes that can be run but not bounded, each with the reason. They and all that depends on them become one
/// `layer::Opaque`.
std::vector<Diagnostic> opaque_nodes(const Graph& graph);

struct LowerOptions {
  /// Also gives a layer to the values that only rearrange others, so that `Layer::values` lists every variable value.
  bool name_every_value = false;
  /// What the layers' noise and rounding must cover. A quantized graph is never taken as real.
  Arithmetic arithmetic = Arithmetic::real;
};

/// The function that a graph with fixed shapes computes over the real numbers. Each coefficient is the file's own, or
/// has its rounding recorded. Throws `Error` with all the obstacles.
Network lower(const Graph& graph, const LowerOptions& options = {});

}  // namespace nir
