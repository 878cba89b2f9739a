#pragma once

#include <optional>
#include <vector>

#include <nir/runtime.hpp>

// What a runtime does to a model is a rewrite from Graph to Graph.
namespace nir::runtime {

struct Execution {
  Runtime runtime = Runtime::reference;
  // Evaluating it gives the runtime's results, and its noise covers where that cannot be done to the bit.
  Graph graph;
  // Whether that is the graph as it was given, so that the runtime needs no proof of its own.
  bool is_as_written = false;
  // Whether the reference's bounds hold for it too: it has the same first quantizers and last dequantizers, and each
  // kernel between them stays within the noise of the reference's. It then needs a proof of its own only where the
  // reference's was found by running single points.
  bool within_reference = false;
  // Whether `graph` rests on a guess of what the runtime does, so that only a proof about `enclosure` counts.
  bool is_guess = false;
  // A graph whose noise also covers the choices of the runtime that are hard to foresee. Default proofs are about it.
  std::optional<Graph> enclosure;
  std::vector<Diagnostic> unknown;  // The nodes of which nir cannot tell what the runtime does.
  std::vector<Diagnostic> changes;  // The rewrites that can change a result by more than a code.
};

// Throws `Error` if the runtime is not one of the graph's.
Execution execution_of(const Graph& graph, Runtime runtime);

}  // namespace nir::runtime
