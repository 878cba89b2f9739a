#pragma once

#include <optional>
#include <vector>

#include <nir/verify.hpp>

namespace nir::verifier {

/// The one input of the graph's types that a query's boxes hold, if that is all.
std::optional<std::vector<double>> single_point(const Graph& graph, const Query& query);

/// Decides a query about a quantized model by running it, if its region is one input and that is enough.
std::optional<VerifyResult> decide_single_point(const Graph& graph, const Query& query);

}  // namespace nir::verifier
