#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/save.hpp>

#include "src/dialect/write/to_onnx.hpp"
#include "src/io/file.hpp"
#include "src/mlir/write.hpp"
#include "src/model/extension.hpp"
#include "src/onnx/write.hpp"
#include "src/tflite/tflite.hpp"

namespace nir {
namespace {

void warn(const std::vector<Diagnostic>& warnings, const SaveOptions& options) {
  if (!options.on_warning) return;
  for (const Diagnostic& warning : warnings) options.on_warning(warning);
}

std::string joined(const std::vector<Buffer>& pieces) {
  std::size_t size = 0;
  for (const Buffer& piece : pieces) size += piece.data.size();
  std::string bytes;
  bytes.reserve(size);
  for (const Buffer& piece : pieces) bytes += piece.text();
  return bytes;
}

std::int64_t save_onnx(const Model& model, const std::filesystem::path& path, bool as_text,
                       const SaveOptions& options) {
  const std::filesystem::path weights = std::filesystem::path(path).concat(".data");
  const Model standard = in_onnx_operators(model, options);
  const onnx::Written written = as_text ? onnx::write_text(standard, options)
                                        : onnx::write_binary(standard, options, weights.filename().string());
  if (!written.weights.empty()) io::write_pieces(weights, written.weights);
  io::write_pieces(path, written.contents);
  return written.opset;
}

}  // namespace

Model in_onnx_operators(Model model, const SaveOptions& options) {
  if (model.failure == Failure::invalid) return model;
  dialect::OnnxGraph standard = dialect::in_onnx_operators(model.graph);
  warn(standard.warnings, options);
  model.graph = std::move(standard.graph);
  // ONNX has no place of its own for these.
  for (const auto& [name, codes] : std::exchange(model.metadata.code_scales, {})) {
    model.metadata.properties.emplace_back(name + ".scale", fmt::to_string(codes.scale));
    model.metadata.properties.emplace_back(name + ".zero_point", fmt::to_string(codes.zero_point));
  }
  return model;
}

Format format_for(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".onnx") return Format::onnx;
  if (extension == ".onnxtxt") return Format::onnx_text;
  if (extension == ".tflite") return Format::tflite;
  if (extension == ".mlir") return Format::mlir;
  throw Error(Failure::usage, "unknown-format",
              fmt::format("the extension picks the format, so \"{}\" must end in .onnx, .onnxtxt, .tflite or .mlir",
                          path.string()));
}

std::int64_t save(const Model& model, const std::filesystem::path& path, const SaveOptions& options) {
  const Format format = format_for(path);
  if (is_onnx(format)) return save_onnx(model, path, format == Format::onnx_text, options);
  if (options.opset) throw Error(Failure::usage, "bad-opset", "only an ONNX file has an opset");
  io::write_file(path, format == Format::tflite ? tflite::write(model) : mlir::write(model));
  if (format == Format::mlir) warn(mlir::rounding_warnings(model.graph), options);
  return 0;
}

std::int64_t save(const Graph& graph, const std::filesystem::path& path, const SaveOptions& options) {
  return save(Model{.graph = graph}, path, options);
}

std::string to_onnx(const Model& model, const SaveOptions& options) {
  return joined(onnx::write_binary(in_onnx_operators(model, options), options, std::nullopt).contents);
}

std::string to_onnx_text(const Model& model, const SaveOptions& options) {
  return joined(onnx::write_text(in_onnx_operators(model, options), options).contents);
}

}  // namespace nir
