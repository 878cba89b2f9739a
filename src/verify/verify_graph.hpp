#pragma once

#include <nir/graph.hpp>
#include <nir/verify.hpp>

#include "src/verify/certify/problem.hpp"

namespace nir::verifier {

/// `nir::verify` for a network that is already fused.
VerifyResult verify_graph(const Graph& graph, const Problem& problem, const VerifyOptions& options);

}  // namespace nir::verifier
