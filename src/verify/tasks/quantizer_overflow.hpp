#pragma once

#include <optional>
#include <stop_token>

#include <nir/graph.hpp>
#include <nir/query.hpp>

// TFLite's kernels turn a float's steps into an int32 before they clamp it, so they saturate only below 2^31 steps.
namespace nir::verifier {

/// Whether it has a TFLite QUANTIZE of floats.
bool quantizes_floats_as_tflite(const Graph& graph);

/// The first such node whose operand is not proved to stay below that limit in the query's boxes.
std::optional<Diagnostic> find_quantizer_overflow(const Graph& graph, const Query& query, const std::stop_token& stop);

}  // namespace nir::verifier
