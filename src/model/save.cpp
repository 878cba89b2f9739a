#include <algorithm>
#include <optional>
#include <ranges>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/load.hpp>
#include <nir/save.hpp>

#include "src/dialect/write/take_apart.hpp"
#include "src/dialect/write/to_onnx.hpp"
#include "src/io/read_log.hpp"
#include "src/io/write.hpp"
#include "src/mlir/write.hpp"
#include "src/model/extension.hpp"
#include "src/model/omissions.hpp"
#include "src/onnx/write.hpp"
#include "src/tflite/tflite.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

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

bool has_weights_in(const fs::path& model, const fs::path& weights) {
  if (std::error_code missing; !fs::is_regular_file(model, missing)) return false;
  const io::ReadLog log;
  try {
    load(model, {.keep_faulty = true, .map_files = true});
  } catch (const Error&) {
    return false;
  }
  return log.has_read(weights);
}

// A copy of a model, or one that was renamed, still names the weights of the original.
std::optional<fs::path> other_user_of(const fs::path& weights, const fs::path& model) {
  std::error_code error;
  if (!fs::exists(weights, error)) return std::nullopt;
  const fs::path replaced = io::target_of(model);
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::absolute(weights).parent_path(), error)) {
    const fs::path& other = entry.path();
    const std::string extension = extension_of(extension_of(other) == ".gz" ? other.stem() : other);
    if (extension.starts_with(".onnx") && io::target_of(other) != replaced && has_weights_in(other, weights)) {
      return other.filename();
    }
  }
  return std::nullopt;
}

std::int64_t save_onnx(const Model& model, const fs::path& path, bool as_text, const SaveOptions& options) {
  const fs::path weights = fs::path(path).concat(".data");
  const Model standard = in_onnx_operators(model, options);
  const onnx::Written written =
      as_text ? onnx::write_text(standard, options, dialect::taken_apart)
              : onnx::write_binary(standard, options, weights.filename().string(), dialect::taken_apart);
  std::vector<io::NewFile> files;
  std::vector<fs::path> outdated;
  if (!written.weights.empty()) {
    if (const std::optional<fs::path> other = other_user_of(weights, path)) {
      throw Error(Failure::usage, "usage",
                  fmt::format(R"(the weights would replace "{}", which holds those of "{}")", weights.string(),
                              other->string()));
    }
    files.push_back({weights, written.weights});
  } else if (std::error_code missing;
             fs::exists(weights, missing) && has_weights_in(path, weights) && !other_user_of(weights, path)) {
    outdated.push_back(weights);
  }
  files.push_back({path, written.contents});
  io::write_files(files, outdated);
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
    if (std::ranges::contains(model.metadata.properties | std::views::keys, name + ".scale")) continue;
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
  warn(omissions(model.metadata, format), options);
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
  warn(omissions(model.metadata, Format::onnx), options);
  return joined(
      onnx::write_binary(in_onnx_operators(model, options), options, std::nullopt, dialect::taken_apart).contents);
}

std::string to_onnx_text(const Model& model, const SaveOptions& options) {
  warn(omissions(model.metadata, Format::onnx_text), options);
  return joined(onnx::write_text(in_onnx_operators(model, options), options, dialect::taken_apart).contents);
}

}  // namespace nir
