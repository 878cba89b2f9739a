#pragma once

#include <nir/graph.hpp>
#include <nir/verify.hpp>

#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// `nir::verify` for a network that is already fused.
VerifyResult verify_graph(const Graph& graph, const Problem& problem, const VerifyOptions& options);

bool wants_float32(const Query& query, const VerifyOptions& options);

}  // namespace nir::verifier
