#pragma once

#include <cstdint>
#include <filesystem>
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
};

/// Writes the format that the extension names: ".onnx", or ".onnxtxt" for ONNX's text form. The same model gives the
/// same bytes, and a file is written whole or not at all. Returns the opset of the default domain that it has.
/// Throws `Error` for a model with faults, and names each node that the chosen opset cannot express.
std::int64_t save(const Model& model, const std::filesystem::path& path, const SaveOptions& options = {});
std::int64_t save(const Graph& graph, const std::filesystem::path& path, const SaveOptions& options = {});

/// What `save` writes to a file named *.onnx, if the weights fit into it.
std::string to_onnx(const Model& model, const SaveOptions& options = {});
/// What `save` writes to a file named *.onnxtxt.
std::string to_onnx_text(const Model& model, const SaveOptions& options = {});

}  // namespace nir
