#pragma once

#include <vector>

#include <nir/graph.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

/// For each of a graph's outputs, the codes that it dequantizes, or itself. It takes the codes where each constraint on
/// that output can be said of them exactly, and rewrites those constraints: a threshold, or the order of two outputs
/// with one scale and zero point. Ties between codes then need no thought about rounding.
std::vector<Output> restate_on_output_codes(const Graph& graph, std::vector<Constraint>& constraints);

/// Where all of a constraint's variables and coefficients are integers, makes its bound the greatest sum that meets it.
void tighten_to_integers(const Graph& graph, std::vector<Constraint>& constraints);

}  // namespace nir::verifier
