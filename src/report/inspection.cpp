#include "src/report/inspection.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include <nir/check.hpp>
#include <nir/cost.hpp>
#include <nir/declarations.hpp>
#include <nir/lower.hpp>

#include "src/report/describe.hpp"

namespace nir::report {
namespace {

std::string_view name_of(QuantizationStyle style) {
  switch (style) {
    case QuantizationStyle::none:
      return "";
    case QuantizationStyle::qdq:
      return "QDQ";
    case QuantizationStyle::integer:
      return "integer operators";
    case QuantizationStyle::dynamic:
      return "dynamic";
    case QuantizationStyle::weights_only:
      return "weights only";
  }
  std::unreachable();
}

Json::Object marked(Json::Object value, bool is_declared) {
  if (is_declared) value.emplace_back("declared", true);
  return value;
}

Json named_values(const Graph& graph, const std::vector<bool>& is_declared) {
  Json::Array values;
  for (const auto& [value, declared] : std::views::zip(graph.values(), is_declared)) {
    for (const std::string& name : value.names) values.emplace_back(marked(describe(name, value.type), declared));
  }
  return values;
}

Json describe_metadata(const Metadata& metadata) {
  return Json::Object{{"format", metadata.format},
                      {"ir_version", metadata.ir_version},
                      {"opsets", Json::Object(metadata.opsets.begin(), metadata.opsets.end())},
                      {"producer", metadata.producer},
                      {"producer_version", metadata.producer_version},
                      {"domain", metadata.domain},
                      {"model_version", metadata.model_version},
                      {"graph_name", metadata.graph_name},
                      {"description", metadata.description},
                      {"properties", Json::Object(metadata.properties.begin(), metadata.properties.end())}};
}

// An input or an output.
Json::Object describe_end(const Model& model, const std::string& name, ValueId value) {
  Json::Object members = describe(name, model.graph.type(value));
  if (const auto found = model.metadata.code_scales.find(name); found != model.metadata.code_scales.end()) {
    members.emplace_back("scale", double{found->second.scale});
    members.emplace_back("zero_point", found->second.zero_point);
  }
  return members;
}

Json describe_quantization(const std::optional<Quantization>& found) {
  return found ? Json::Object{{"styles", found->styles}, {"types", found->types}} : Json();
}

}  // namespace

Inspection inspect(std::string path, Model model) {
  model = with_stale_shapes_as_faults(std::move(model));
  model.diagnostics.append_range(lint_structure(model));
  std::vector<Diagnostic> found = model.failure ? unrunnable_nodes(model.graph) : obstacles(model.graph);
  std::vector<Diagnostic> opaque =
      found.empty() && !model.failure ? opaque_nodes(model.graph) : std::vector<Diagnostic>();
  const bool is_in_question = !model.failure && found.empty() && opaque.empty();
  if (is_in_question && model.counts.parameter_bytes <= most_inspected_bytes) found = non_finite_weights(model.graph);
  return {.path = std::move(path),
          .model = std::move(model),
          .obstacles = std::move(found),
          .opaque_nodes = std::move(opaque)};
}

Json describe(const Inspection& inspection) {
  const Model& model = inspection.model;
  const Graph& graph = model.graph;
  const auto input = [&](ValueId value) { return describe_end(model, graph.name(value), value); };
  const std::vector<bool> is_declared = rests_on_declarations(graph);
  const auto output = [&](const Output& result) {
    return marked(describe_end(model, result.name, result.value), is_declared[result.value.index]);
  };
  return Json::Object{
      {"version", 1},
      {"metadata", describe_metadata(model.metadata)},
      {"inputs", Json::array_of(graph.inputs(), input)},
      {"outputs", Json::array_of(graph.outputs(), output)},
      {"input_size", total_size(graph, graph.inputs()).number()},
      {"output_size", total_size(graph, graph.output_values()).number()},
      {"operators", Json::Object(model.counts.operators.begin(), model.counts.operators.end())},
      {"unsupported", Json::array_of(unknown_operators(graph), [](const auto& entry) { return entry.first; })},
      {"parameters", model.counts.parameters},
      {"parameter_bytes", model.counts.parameter_bytes},
      {"file_bytes", model.counts.file_bytes},
      {"multiply_adds", multiply_adds(graph).number()},
      {"peak_activation_bytes", describe(peak_activation_bytes(graph))},
      {"cache_bytes_per_token", describe(cache_bytes_per_token(graph).value_or(Dim()))},
      {"quantization", describe_quantization(quantization(graph))},
      {"verifiable", !model.failure && inspection.obstacles.empty()},
      {"obstacles", describe(inspection.obstacles)},
      {"opaque", describe(inspection.opaque_nodes)},
      {"values", named_values(graph, is_declared)},
      {"diagnostics", describe(model.diagnostics)}};
}

std::optional<Quantization> quantization(const Graph& graph) {
  std::set<std::string_view> styles;
  std::set<std::string_view> types;
  visit_nodes(graph, [&](const Graph& owner, const Node& node) {
    const std::string_view style = name_of(node.op.schema().quantization);
    if (style.empty()) return;
    styles.insert(style);
    for (const ValueId value : node.uses()) {
      const ElementType type = owner.type(value).element;
      if (bit_width(type) > 0 && bit_width(type) <= (is_integer(type) ? 16 : 8)) types.insert(to_string(type));
    }
  });
  if (styles.empty()) return std::nullopt;
  // The other styles also quantize their inputs and dequantize their outputs.
  if (styles.size() > 1) styles.erase("QDQ");
  return Quantization{{styles.begin(), styles.end()}, {types.begin(), types.end()}};
}

Dim total_size(const Graph& graph, std::span<const ValueId> values) {
  return std::ranges::fold_left(values, Dim(0),
                                [&](const Dim& sum, ValueId value) { return sum + graph.type(value).size(); });
}

Dim multiply_adds(const Graph& graph) {
  return std::ranges::fold_left(node_costs(graph), Dim(0),
                                [](const Dim& sum, const Cost& cost) { return sum + cost.multiply_adds; });
}

std::vector<std::string> value_names(const Graph& graph, const std::vector<std::string>& captured) {
  std::vector<std::string> names;
  for (std::uint32_t index = 0; index < graph.values().size(); ++index) names.push_back(graph.name({index}));
  for (std::size_t position = 0; position < captured.size(); ++position) {
    names[graph.captures()[position].index] = captured[position];
  }
  return names;
}

std::string few_elements(const Tensor& tensor) {
  return to_string(AttributeValue(tensor)).substr(to_string(tensor.type()).size());
}

}  // namespace nir::report
