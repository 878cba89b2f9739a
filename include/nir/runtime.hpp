#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/graph.hpp>

namespace nir {

/// A way in which a file is executed.
enum class Runtime : std::uint8_t {
  reference,         ///< As its specification has it: node by node for ONNX, and the reference kernels for TFLite.
  onnxruntime,       ///< A default session of onnxruntime 1.26, on x86-64 with VNNI.
  tflite_optimized,  ///< TensorFlow 2.19's interpreter without delegates.
  xnnpack,           ///< TensorFlow 2.19's default interpreter.
};

/// "reference", "onnxruntime", "tflite-optimized" or "xnnpack".
std::string_view to_string(Runtime runtime);

/// The runtime of that name, or nothing for the empty name. Throws `Error` for any other.
std::optional<Runtime> runtime_named(std::string_view name);

/// Those that nir knows for the format that the graph was read from. The reference is first.
std::vector<Runtime> runtimes_for(const Graph& graph);

/// The graph that the runtime executes in place of this one, with the same inputs and outputs. Throws `Error` if the
/// runtime is not one of the graph's, or if nir cannot tell what it does to a node.
Graph as_run_by(const Graph& graph, Runtime runtime);

}  // namespace nir
