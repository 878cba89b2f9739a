#pragma once

#include <nir/graph.hpp>
#include <nir/verify.hpp>

#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// Decides a query about a model that is quantized or has integer inputs, on the lattice of its codes.
/// `covered` is what a proof must hold for; the problem's network tells whether the model is quantized.
VerifyResult search_codes(const Graph& graph, const Problem& problem, Arithmetic covered, const VerifyOptions& options);

}  // namespace nir::verifier
