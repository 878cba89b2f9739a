#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nir/save.hpp>

#include "src/io/file.hpp"
#include "src/model/extension.hpp"
#include "src/onnx/write.hpp"

namespace nir {

std::int64_t save(const Model& model, const std::filesystem::path& path, const SaveOptions& options) {
  const std::string extension = extension_of(path);
  if (extension != ".onnx" && extension != ".onnxtxt") {
    throw Error(Failure::usage, "unknown-format",
                fmt::format("the extension picks the format, so \"{}\" must end in .onnx or .onnxtxt", path.string()));
  }
  const std::filesystem::path weights = std::filesystem::path(path).concat(".data");
  const onnx::Written written = extension == ".onnx" ? onnx::write_binary(model, options, weights.filename().string())
                                                     : onnx::write_text(model, options);
  if (!written.weights.empty()) {
    std::vector<std::string_view> pieces;
    for (const Buffer& piece : written.weights) pieces.push_back(piece.text());
    io::write_pieces(weights, pieces);
  }
  io::write_file(path, written.contents);
  return written.opset;
}

std::int64_t save(const Graph& graph, const std::filesystem::path& path, const SaveOptions& options) {
  return save(Model{.graph = graph}, path, options);
}

std::string to_onnx(const Model& model, const SaveOptions& options) {
  return onnx::write_binary(model, options, std::nullopt).contents;
}

std::string to_onnx_text(const Model& model, const SaveOptions& options) {
  return onnx::write_text(model, options).contents;
}

}  // namespace nir
