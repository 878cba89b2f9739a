#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <nir/graph.hpp>
#include <nir/model.hpp>

namespace nir {

struct SaveOptions {
  /// Of the default domain, from 7 on. Without one, the model's own is kept where it can express every node, and is
  /// otherwise raised as little as it takes.
  std::optional<std::int64_t> opset;
  /// If the file would be larger, the weights go to a second one, whose name has ".data" appended.
  /// The default is what protobuf can read.
  std::int64_t largest_file = (std::int64_t{1} << 31) - (1 << 20);
  /// Told of each place where the written model may compute something else, as where ONNX rounds another way,
  /// and of what it leaves out of the file that the model was read from.
  std::function<void(const Diagnostic&)> on_warning;
};

enum class Format : std::uint8_t { onnx, onnx_text, tflite, mlir };

/// The one that a file's extension names. Throws `Error` for any other.
Format format_for(const std::filesystem::path& path);
inline bool is_onnx(Format format) { return format == Format::onnx || format == Format::onnx_text; }

/// Writes the format that the extension names: ".onnx", ".onnxtxt" for ONNX's text form, ".tflite", or ".mlir" for
/// MLIR's tosa dialect. The same model gives the same bytes, and a file is written whole or not at all. Returns the
/// opset of ONNX's default domain that it has, or 0 for another format.
/// Throws `Error` for a model with faults, and names each node that the format or the chosen opset cannot express.
std::int64_t save(const Model& model, const std::filesystem::path& path, const SaveOptions& options = {});
std::int64_t save(const Graph& graph, const std::filesystem::path& path, const SaveOptions& options = {});

/// The model as it is written to ONNX: with TFLite's and TOSA's operators replaced by ONNX's own, to the same results.
/// `simplify` can do more with it then.
Model in_onnx_operators(Model model, const SaveOptions& options = {});

/// What `save` writes to a file named *.onnx, if the weights fit into it.
std::string to_onnx(const Model& model, const SaveOptions& options = {});
/// What `save` writes to a file named *.onnxtxt.
std::string to_onnx_text(const Model& model, const SaveOptions& options = {});

}  // namespace nir
