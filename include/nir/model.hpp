#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/graph.hpp>

namespace nir {

/// What the integers of a quantized tensor stand for: `scale * (code - zero_point)`.
struct CodeScale {
  float scale = 1;
  std::int64_t zero_point = 0;

  bool operator==(const CodeScale&) const = default;
};

/// By the name of an input or an output.
using CodeScales = std::map<std::string, CodeScale>;

/// What a file says about one node or value.
struct Annotation {
  std::string description;
  std::vector<std::pair<std::string, std::string>> properties;
  std::string denotation;                          ///< What a value stands for, such as "IMAGE".
  std::vector<std::string> dimension_denotations;  ///< Such as "DATA_BATCH": one for each dimension, or none.
};

/// ONNX's note of how a value is quantized, which has no effect on what the model computes.
struct QuantizationAnnotation {
  struct Parameter {
    std::string role;  ///< Such as "SCALE_TENSOR".
    std::string name;
    std::optional<Tensor> value;  ///< If that is the name of a weight.
  };

  std::string value;
  std::vector<Parameter> parameters;
};

/// What a file says of itself, kept because people look for what they exported.
struct Metadata {
  std::string format;  ///< Such as "ONNX".
  std::int64_t ir_version = 0;
  std::map<std::string, std::int64_t> opsets;  ///< By domain; the default domain is "".
  std::string producer;
  std::string producer_version;
  std::string domain;
  std::int64_t model_version = 0;
  std::string graph_name;
  std::string description;
  std::vector<std::pair<std::string, std::string>> properties;
  std::string graph_description;
  std::vector<std::pair<std::string, std::string>> graph_properties;
  /// Of the quantized inputs and outputs, by name, where the file states them, as TFLite does.
  CodeScales code_scales;
  /// Of the nodes and the values of the main graph, by name.
  std::map<std::string, Annotation> node_annotations;
  std::map<std::string, Annotation> value_annotations;
  std::vector<QuantizationAnnotation> quantization_annotations;
  /// What else the file has, such as "training information". `save` warns that it leaves these out.
  std::vector<std::string> not_kept;
  /// What an input holds if a caller gives nothing. See `LoadOptions::overridable`.
  std::map<std::string, Tensor> input_defaults;
};

/// Counts of what the file has, before nodes are upgraded or merged.
struct FileCounts {
  /// Nodes by operator, those of nested graphs included. Outside the default domain, such as "com.microsoft.QGemm".
  std::map<std::string, std::int64_t> operators;
  std::int64_t parameters = 0;       ///< Elements of the stored tensors.
  std::int64_t parameter_bytes = 0;  ///< Their size in the file's own packing.
  std::int64_t file_bytes = 0;
};

struct Model {
  Graph graph;
  Metadata metadata;
  FileCounts counts;
  std::vector<Diagnostic> diagnostics;
  /// Why it can only be shown, and not run: `invalid`, or else `unsupported`. The diagnostics say more.
  std::optional<Failure> failure;
};

}  // namespace nir
