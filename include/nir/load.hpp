#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include <nir/buffer.hpp>
#include <nir/graph.hpp>
#include <nir/model.hpp>

namespace nir {

/// Sizes for what a model leaves open.
struct ShapeChoices {
  std::map<std::string, std::int64_t> dims;  ///< By symbol.
  std::map<std::string, Extents> inputs;     ///< Whole shapes, by input. They also fix the symbols that they cover.

  bool empty() const { return dims.empty() && inputs.empty(); }
};

struct LoadOptions {
  /// Applied as by `fix_shapes`.
  ShapeChoices shapes;
  /// Returns a model that can only be shown, with its `failure` and `diagnostics`, instead of throwing them.
  /// An unreadable file and a misfit in `shapes` still throw.
  bool keep_faulty = false;
  /// Leaves the weights in their files until they are used, which saves time and memory. The files must then not be
  /// written to while the model lives: its weights would change with them.
  bool map_files = false;
  /// From IR version 4 on, an ONNX input may have a default value. It is read as a weight, unless this accepts its
  /// name: then it stays an input, and its default goes to `Metadata::input_defaults`, which `save` writes.
  std::function<bool(const std::string& input)> overridable;
  /// Which function of a TFLite file to read, if not the default one. The inputs and outputs then have its names.
  std::string signature;
};

/// What a TFLite model keeps from one run to the next is its state. Each part is an input after the file's own, whose
/// initial value is in `Metadata::input_defaults`, and an output of this name after the file's own.
inline std::string next_state_name(const std::string& input) { return input + ".next"; }

/// Gives the contents of a file that holds weights, or throws `Error`.
/// Its argument is relative to the model's folder, and has no "." or ".." in it.
using ExternalFiles = std::function<Buffer(const std::filesystem::path&)>;

/// Reads an ONNX, TFLite or TOSA model, which may be gzipped. The contents tell which, but a name that ends in
/// ".onnxtxt" stands for ONNX's text form.
/// Throws one `Error` with every diagnostic if it has faults or cannot be run.
Model load(const std::filesystem::path& path, const LoadOptions& options = {});

/// The same for a binary model in memory. Without `external_files`, weights in other files are refused.
Model load_from_memory(const Buffer& bytes, const LoadOptions& options = {}, const ExternalFiles& external_files = {});

/// The graph typed anew for narrower inputs. A branch that rejects them fails only if it is taken.
/// Throws `Error`: `Failure::usage` if a name is unknown or a shape contradicts its input's, and otherwise with every
/// node that rejects the new shapes.
Graph fix_shapes(const Graph& graph, const ShapeChoices& shapes);

}  // namespace nir
