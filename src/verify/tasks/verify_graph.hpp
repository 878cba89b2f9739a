#pragma once

#include <nir/graph.hpp>
#include <nir/verify.hpp>

#include "src/verify/tasks/prepared_graph.hpp"

namespace nir::verifier {

/// Picks the route for a query: docs/architecture.md has a picture of them.
VerifyResult verify_graph(const PreparedGraph& model, const Query& query, const VerifyOptions& options);

bool wants_float32(const Query& query, const VerifyOptions& options);

}  // namespace nir::verifier
