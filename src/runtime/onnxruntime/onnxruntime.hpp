#pragma once

#include <vector>

#include "src/runtime/execution.hpp"

// onnxruntime 1.26 on x86-64 with VNNI, with its optimizer on or off.
namespace nir::runtime {

Execution in_onnxruntime(const Graph& graph);

// The `changes` of that execution, for less work.
std::vector<Diagnostic> changes_in_onnxruntime(const Graph& graph);

}  // namespace nir::runtime
