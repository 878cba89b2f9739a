#include "src/onnx/annotations.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "src/onnx/attributes.hpp"
#include "src/onnx/metadata.hpp"
#include "src/onnx/opsets.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/types.hpp"

namespace nir::onnx {
namespace {

using Annotations = std::map<std::string, Annotation>;

bool has_notes(const auto& message) { return !message.doc_string().empty() || !message.metadata_props().empty(); }

bool has_dimension_denotations(const proto::TypeProto& type) {
  return std::ranges::any_of(type.tensor_type().shape().dim(),
                             [](const auto& dim) { return !dim.denotation().empty(); });
}

bool has_denotations(const proto::TypeProto& type);

bool has_inner_denotations(const proto::TypeProto& type) {
  if (type.has_sequence_type()) return has_denotations(type.sequence_type().elem_type());
  if (type.has_optional_type()) return has_denotations(type.optional_type().elem_type());
  return type.has_map_type() && has_denotations(type.map_type().value_type());
}

bool has_denotations(const proto::TypeProto& type) {
  return !type.denotation().empty() || has_dimension_denotations(type) || has_inner_denotations(type);
}

void read_notes(const std::string& name, const auto& message, Annotations& annotations) {
  if (!has_notes(message)) return;
  Annotation& annotation = annotations[name];
  if (annotation.description.empty()) annotation.description = message.doc_string();
  if (annotation.properties.empty()) annotation.properties = read_properties(message.metadata_props());
}

void read_denotations(const proto::ValueInfoProto& value, Annotations& annotations) {
  if (!value.type().denotation().empty()) annotations[value.name()].denotation = value.type().denotation();
  if (!has_dimension_denotations(value.type())) return;
  std::vector<std::string>& denotations = annotations[value.name()].dimension_denotations;
  denotations.clear();
  for (const auto& dim : value.type().tensor_type().shape().dim()) denotations.push_back(dim.denotation());
}

std::map<std::string_view, ValueId> values_by_name(const Graph& graph) {
  std::map<std::string_view, ValueId> values;
  for (std::uint32_t index = 0; index < graph.values().size(); ++index) {
    for (const std::string& name : graph.values()[index].names) values.emplace(name, ValueId{index});
  }
  return values;
}

void read_quantization(const proto::GraphProto& message, const Graph& graph, Metadata& metadata) {
  if (message.quantization_annotation().empty()) return;
  const auto values = values_by_name(graph);
  for (const proto::TensorAnnotation& stored : message.quantization_annotation()) {
    QuantizationAnnotation& annotation = metadata.quantization_annotations.emplace_back(stored.tensor_name());
    for (const auto& entry : stored.quant_parameter_tensor_names()) {
      const auto found = values.find(entry.value());
      annotation.parameters.push_back({.role = entry.key(),
                                       .name = entry.value(),
                                       .value = found == values.end() ? std::nullopt : graph[found->second].constant});
    }
  }
}

// As `in_onnx_operators` states them.
void read_code_scales(const proto::GraphProto& message, Metadata& metadata) {
  const std::map<std::string, std::string> properties(std::from_range, metadata.properties);
  const auto read = [&](const std::string& key, auto& number) {
    const auto found = properties.find(key);
    if (found == properties.end()) return false;
    const std::string_view text = found->second;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end();
  };
  for (const auto* side : {&message.input(), &message.output()}) {
    for (const proto::ValueInfoProto& value : *side) {
      CodeScale codes;
      if (read(value.name() + ".scale", codes.scale) && read(value.name() + ".zero_point", codes.zero_point) &&
          std::isnormal(codes.scale) && codes.scale > 0 && is_integer(read_type(value.type()).element)) {
        metadata.code_scales[value.name()] = codes;
      }
    }
  }
}

// Finds what the IR has no place for.
class Leftovers {
 public:
  explicit Leftovers(const proto::ModelProto& file) {
    note(!file.training_info().empty(), "training information");
    note(!file.configuration().empty(), devices);
    visit_nodes(file.graph().node(), false);
    for (const proto::FunctionProto& function : file.functions()) {
      note(has_notes(function), nested);
      visit_values(function.value_info());
      visit_nodes(function.node(), true);
    }
  }

  void note(bool is_there, std::string_view what) {
    if (is_there) found_.insert(what);
  }

  std::vector<std::string> list() const { return {found_.begin(), found_.end()}; }

 private:
  static constexpr std::string_view devices = "device configurations";
  static constexpr std::string_view nested = "doc strings, metadata and annotations within subgraphs and functions";

  void visit_values(const Repeated<proto::ValueInfoProto>& values) {
    for (const auto& value : values) note(has_notes(value) || has_denotations(value.type()), nested);
  }

  void visit_nodes(const Repeated<proto::NodeProto>& nodes, bool is_nested) {
    for (const proto::NodeProto& node : nodes) {
      note(is_nested && has_notes(node), nested);
      note(!node.device_configurations().empty(), devices);
      for (const proto::AttributeProto& attribute : node.attribute()) {
        note(!attribute.doc_string().empty() || has_notes(attribute.t()), "the doc strings of attributes");
        for_each_graph(attribute, [&](const proto::GraphProto& body) { visit_body(body); });
      }
    }
  }

  void visit_body(const proto::GraphProto& body) {
    note(has_notes(body) || !body.quantization_annotation().empty(), nested);
    for (const proto::TensorProto& weight : body.initializer()) note(has_notes(weight), nested);
    for (const auto* values : {&body.input(), &body.output(), &body.value_info()}) visit_values(*values);
    visit_nodes(body.node(), true);
  }

  std::set<std::string_view> found_;
};

void write_notes(const Annotation& annotation, auto& message) {
  if (!annotation.description.empty()) message.set_doc_string(annotation.description);
  write_properties(annotation.properties, *message.mutable_metadata_props());
}

void write_denotations(const Annotation& annotation, proto::ValueInfoProto& value) {
  if (!annotation.denotation.empty()) value.mutable_type()->set_denotation(annotation.denotation);
  const int rank = value.type().tensor_type().shape().dim_size();
  if (std::cmp_not_equal(rank, annotation.dimension_denotations.size())) return;
  for (int axis = 0; const std::string& denotation : annotation.dimension_denotations) {
    auto& dim = *value.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(axis++);
    if (!denotation.empty()) dim.set_denotation(denotation);
  }
}

// A value in between has no entry unless something is to be said of it.
void declare_annotated_values(const Annotations& annotations, const Graph& graph, proto::GraphProto& message) {
  if (annotations.empty()) return;
  std::set<std::string> declared;
  for (const auto* values : {&message.input(), &message.output(), &message.value_info()}) {
    for (const proto::ValueInfoProto& value : *values) declared.insert(value.name());
  }
  const auto values = values_by_name(graph);
  const auto declare = [&](const std::string& name) {
    const auto value = values.find(name);
    if (value == values.end() || !graph.type(value->second).is_known() || !declared.insert(name).second) return;
    proto::ValueInfoProto& entry = *message.add_value_info();
    entry.set_name(name);
    write_type(graph.type(value->second), *entry.mutable_type());
  };
  for (const proto::NodeProto& node : message.node()) {
    for (const std::string& name : node.output()) {
      if (annotations.contains(name)) declare(name);
    }
  }
  for (const proto::TensorProto& weight : message.initializer()) {
    const auto found = annotations.find(weight.name());
    if (found == annotations.end()) continue;
    if (!found->second.denotation.empty() || !found->second.dimension_denotations.empty()) declare(weight.name());
  }
}

// Nothing reads a parameter, so it may have been dropped or merged, and is then stored again.
std::vector<Diagnostic> write_quantization(const Metadata& metadata, proto::GraphProto& message) {
  if (metadata.quantization_annotations.empty()) return {};
  std::set<std::string> written;
  for (const proto::ValueInfoProto& input : message.input()) written.insert(input.name());
  for (const proto::TensorProto& weight : message.initializer()) written.insert(weight.name());
  for (const proto::NodeProto& node : message.node()) written.insert_range(node.output());
  const auto is_at_hand = [&](const auto& parameter) { return parameter.value || written.contains(parameter.name); };
  std::vector<std::string_view> lost;
  for (const auto& [value, parameters] : metadata.quantization_annotations) {
    if (!written.contains(value) || !std::ranges::all_of(parameters, is_at_hand)) {
      lost.push_back(value);
      continue;
    }
    proto::TensorAnnotation& stored = *message.add_quantization_annotation();
    stored.set_tensor_name(value);
    for (const auto& [role, name, tensor] : parameters) {
      write_properties({{role, name}}, *stored.mutable_quant_parameter_tensor_names());
      if (!written.insert(name).second || !tensor) continue;
      proto::TensorProto& weight = *message.add_initializer();
      weight.set_name(name);
      write_tensor(*tensor, weight);
    }
  }
  if (lost.empty()) return {};
  return {{.severity = Severity::warning,
           .code = "not-written",
           .message = fmt::format(R"(the written model leaves out the quantization annotation of "{}"{}, since it no )"
                                  "longer has the values that it names",
                                  lost.front(), lost.size() > 1 ? fmt::format(" and {} more", lost.size() - 1) : "")}};
}

}  // namespace

Properties read_properties(const Repeated<proto::StringStringEntryProto>& entries) {
  Properties properties;
  for (const proto::StringStringEntryProto& entry : entries) properties.emplace_back(entry.key(), entry.value());
  return properties;
}

void write_properties(const Properties& properties, Repeated<proto::StringStringEntryProto>& entries) {
  for (const auto& [key, value] : properties) {
    proto::StringStringEntryProto& entry = *entries.Add();
    entry.set_key(key);
    entry.set_value(value);
  }
}

void read_annotations(const proto::ModelProto& file, const Graph& graph, Metadata& metadata) {
  const proto::GraphProto& message = file.graph();
  Leftovers leftovers(file);
  for (const auto& node : message.node()) read_notes(node_name(node), node, metadata.node_annotations);
  for (const auto* values : {&message.input(), &message.output(), &message.value_info()}) {
    for (const proto::ValueInfoProto& value : *values) {
      read_notes(value.name(), value, metadata.value_annotations);
      read_denotations(value, metadata.value_annotations);
      leftovers.note(has_inner_denotations(value.type()), "denotations within sequences, optionals and maps");
    }
  }
  for (const auto& weight : message.initializer()) read_notes(weight.name(), weight, metadata.value_annotations);
  leftovers.note(
      file.ir_version() >= first_ir_with_defaults && std::cmp_less(graph.inputs().size(), message.input_size()),
      "the inputs that have default values, which are now weights");
  read_quantization(message, graph, metadata);
  read_code_scales(message, metadata);
  metadata.not_kept = leftovers.list();
}

std::vector<Diagnostic> write_annotations(const Metadata& metadata, const Graph& graph, proto::GraphProto& message) {
  std::vector<Diagnostic> warnings = write_quantization(metadata, message);
  const auto annotate = [](const Annotations& annotations, auto& messages, const auto& write) {
    for (auto& own : messages) {
      if (const auto found = annotations.find(own.name()); found != annotations.end()) write(found->second, own);
    }
  };
  const auto notes = [](const Annotation& annotation, auto& own) { write_notes(annotation, own); };
  annotate(metadata.node_annotations, *message.mutable_node(), notes);
  annotate(metadata.value_annotations, *message.mutable_initializer(), notes);
  declare_annotated_values(metadata.value_annotations, graph, message);
  for (auto* values : {message.mutable_input(), message.mutable_output(), message.mutable_value_info()}) {
    annotate(metadata.value_annotations, *values, notes);
    annotate(metadata.value_annotations, *values, write_denotations);
  }
  return warnings;
}

}  // namespace nir::onnx
