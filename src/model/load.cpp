#include <algorithm>
#include <ranges>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/load.hpp>

#include "src/io/file.hpp"
#include "src/io/read_log.hpp"
#include "src/model/extension.hpp"
#include "src/onnx/read.hpp"
#include "src/tflite/tflite.hpp"
#include "src/tosa/tosa.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

bool lies_under(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Links may lead anywhere under the model's folder or, if the model is a link itself, under its target's. In a Hugging
// Face cache, the model and its weights are both links into one folder of blobs.
Buffer open_beside(const fs::path& model, const fs::path& location, io::Access access) {
  const auto refusal = [&](std::string_view cause) {
    return Error(Failure::unreadable, "cannot-read",
                 fmt::format("cannot read the external data \"{}\": {}", location.string(), cause));
  };
  const fs::path named = model.parent_path() / location;
  io::ReadLog::announce(named);
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model, error).parent_path(), error);
  const fs::path target_folder = fs::canonical(model, error).parent_path();
  const fs::path file = fs::canonical(folder / location, error);
  if (error) throw refusal(error.message());
  if (!lies_under(file, folder) && !lies_under(file, target_folder)) {
    throw refusal("it is a link that leads out of the model's folder");
  }
  if (!fs::is_regular_file(file, error)) throw refusal("it is not a regular file");
  return io::read_raw_file(named, access);
}

void fix_shapes_of(Model& model, const ShapeChoices& shapes) {
  try {
    model.graph = fix_shapes(model.graph, shapes);
  } catch (const Error& error) {
    if (error.failure() == Failure::usage) throw;
    model.diagnostics.insert(model.diagnostics.end(), error.diagnostics().begin(), error.diagnostics().end());
    model.failure = error.failure();
  }
}

Model read_onnx(const onnx::Source& source, const LoadOptions& options) {
  Model model = onnx::read_model(source, fold_constants, options.overridable);
  if (!options.shapes.empty() && model.failure != Failure::invalid) fix_shapes_of(model, options.shapes);
  return model;
}

// The shapes are fixed first, since some of these formats' operators can be read only once their sizes are known.
Model read_program(dialect::Program program, const ShapeChoices& shapes, const Buffer& bytes) {
  if (!shapes.empty()) {
    Builder inputs;
    for (const std::size_t index : program.inputs) {
      inputs.input(program.tensors[index].name, program.tensors[index].type);
    }
    const Graph fixed = fix_shapes(inputs.finish(), shapes);
    for (const auto [index, input] : std::views::zip(program.inputs, fixed.inputs())) {
      program.tensors[index].type = fixed.type(input);
    }
  }
  Model model = dialect::to_model(program);
  model.counts.file_bytes = std::ssize(bytes.data);
  return model;
}

// A FlatBuffers file has it in its second four bytes, which is also where an ONNX file begins its producer's name.
bool has_identifier(std::string_view bytes, std::string_view identifier) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == identifier && (bytes[0] != '\x08' || bytes[2] != '\x12');
}

Model read_any(const onnx::Source& source, const LoadOptions& options) {
  if (has_identifier(source.bytes.text(), tflite::identifier)) {
    return read_program(tflite::parse_signature(source.bytes, source.title, options.signature), options.shapes,
                        source.bytes);
  }
  if (!options.signature.empty()) throw Error(Failure::usage, "usage", "only a TFLite file has signatures");
  if (has_identifier(source.bytes.text(), tosa::identifier)) {
    return read_program(tosa::parse(source.bytes, source.title), options.shapes, source.bytes);
  }
  return read_onnx(source, options);
}

Model load_source(const onnx::Source& source, const LoadOptions& options) {
  Model model = read_any(source, options);
  if (model.failure && !options.keep_faulty) throw Error(*model.failure, std::move(model.diagnostics));
  return model;
}

}  // namespace

Model load(const fs::path& path, const LoadOptions& options) {
  const bool is_text = extension_of(extension_of(path) == ".gz" ? path.stem() : path) == ".onnxtxt";
  const io::Access access = options.map_files ? io::Access::map : io::Access::copy;
  const auto beside = [&](const fs::path& location) { return open_beside(path, location, access); };
  return load_source({.bytes = io::read_file(path, access),
                      .encoding = is_text ? onnx::Encoding::text : onnx::Encoding::binary,
                      .title = fmt::format("\"{}\"", path.string()),
                      .external_files = beside},
                     options);
}

Model load_from_memory(const Buffer& bytes, const LoadOptions& options, const ExternalFiles& external_files) {
  return load_source({.bytes = io::inflated(bytes, "the file"), .title = "the file", .external_files = external_files},
                     options);
}

}  // namespace nir
