#pragma once

#include <vector>

#include <nir/graph.hpp>

namespace nir::dialect {

struct OnnxGraph {
  Graph graph;
  std::vector<Diagnostic> warnings;
};

// The graph in ONNX's own operators, with the same results to the bit: each operator of a dialect is replaced by its
// body, and rounding that ONNX's quantized operators cannot match is spelled out, with a warning.
// Throws `Error` with every node that a dialect's reader left opaque.
OnnxGraph in_onnx_operators(const Graph& graph);

}  // namespace nir::dialect
