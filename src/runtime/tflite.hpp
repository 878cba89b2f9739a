#pragma once

#include <string>

#include "src/dialect/dialect.hpp"
#include "src/runtime/execution.hpp"

// TFLite's runtimes keep the operators of a file, and differ in the kernel that each gets.
namespace nir::runtime {

// What a runtime does with one operator. By default, the same as the reader's body.
struct Kernel {
  dialect::ToIr body = nullptr;
  bool within_reference = true;  // as in `Execution`
  std::string unknown;           // Why nir cannot tell what it computes.
  std::string change;            // How its result can be more than a code from the reference's.
};

// The operands of `use` are those in the graph, where stored constants can be told from computed ones.
Kernel reference_kernel(const dialect::Use& use);
Kernel optimized_kernel(const dialect::Use& use);
Kernel xnnpack_kernel(const dialect::Use& use, const Type& result);

Execution in_tflite(const Graph& graph, Runtime runtime);

}  // namespace nir::runtime
