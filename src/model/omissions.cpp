#include "src/model/omissions.hpp"

#include <algorithm>
#include <ranges>
#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace nir {

std::vector<Diagnostic> omissions(const Metadata& metadata, Format format) {
  std::vector<std::string> lost = metadata.not_kept;
  const auto note = [&](bool is_lost, const char* what) {
    if (is_lost) lost.emplace_back(what);
  };
  const auto any = [&](auto&& holds) {
    return std::ranges::any_of(metadata.node_annotations | std::views::values, holds) ||
           std::ranges::any_of(metadata.value_annotations | std::views::values, holds);
  };
  if (format != Format::onnx) {
    note(any([](const Annotation& own) { return !own.denotation.empty() || !own.dimension_denotations.empty(); }),
         "denotations");
    note(!metadata.quantization_annotations.empty(), "quantization annotations");
    note(!metadata.graph_description.empty() || !metadata.graph_properties.empty() ||
             any([](const Annotation& own) { return !own.description.empty() || !own.properties.empty(); }),
         "the doc strings and metadata of the graph, its nodes and its values");
  }
  note(!is_onnx(format) && !metadata.properties.empty(), "the model's metadata");
  note(!is_onnx(format) && !metadata.input_defaults.empty(), "the default values of its inputs, such as its state");
  note(format == Format::mlir && !metadata.description.empty(), "the model's description");
  if (lost.empty()) return {};
  return {{.severity = Severity::warning,
           .code = "not-written",
           .message = fmt::format("the written model leaves out {}", fmt::join(lost, "; "))}};
}

}  // namespace nir
