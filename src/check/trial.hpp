#pragma once

#include <vector>

#include <nir/check.hpp>
#include <nir/graph.hpp>

namespace nir::checking {

/// Runs the graph once, and names the first node to yield NaN or infinity. Made-up inputs may be outside what a model
/// is meant for, so it finds no errors: a run that fails is a warning too.
std::vector<Diagnostic> try_random_inputs(const Graph& graph, const CheckOptions& options);

}  // namespace nir::checking
