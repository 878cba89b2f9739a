#include "src/onnx/metadata.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace nir::onnx {
namespace {

using Properties = std::vector<std::pair<std::string, std::string>>;
using Annotations = std::map<std::string, Annotation>;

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

template <class Message>
void read_annotation(const std::string& name, const Message& message, Annotations& annotations) {
  if (message.doc_string().empty() && message.metadata_props().empty()) return;
  annotations.try_emplace(name, message.doc_string(), read_properties(message.metadata_props()));
}

template <class Message>
void write_annotations(const Annotations& annotations, Repeated<Message>& messages) {
  if (annotations.empty()) return;
  for (Message& message : messages) {
    const auto found = annotations.find(message.name());
    if (found == annotations.end()) continue;
    if (!found->second.description.empty()) message.set_doc_string(found->second.description);
    write_properties(found->second.properties, *message.mutable_metadata_props());
  }
}

}  // namespace

const std::string& node_name(const proto::NodeProto& node) {
  if (!node.name().empty()) return node.name();
  const auto result = std::ranges::find_if(node.output(), [](const std::string& name) { return !name.empty(); });
  return result == node.output().end() ? node.op_type() : *result;
}

Opsets read_opsets(const Repeated<proto::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const proto::OperatorSetIdProto& import : imports) {
    std::int64_t& version = opsets[canonical_domain(import.domain())];
    version = std::max(version, import.version());
  }
  return opsets;
}

void write_opsets(const Opsets& opsets, Repeated<proto::OperatorSetIdProto>& imports) {
  for (const auto& [domain, version] : opsets) {
    proto::OperatorSetIdProto& import = *imports.Add();
    import.set_domain(domain);
    import.set_version(version);
  }
}

Metadata read_metadata(const proto::ModelProto& file) {
  const proto::GraphProto& graph = file.graph();
  Metadata metadata{.format = "ONNX",
                    .ir_version = file.ir_version(),
                    .opsets = read_opsets(file.opset_import()),
                    .producer = file.producer_name(),
                    .producer_version = file.producer_version(),
                    .domain = file.domain(),
                    .model_version = file.model_version(),
                    .graph_name = graph.name(),
                    .description = file.doc_string(),
                    .properties = read_properties(file.metadata_props()),
                    .graph_description = graph.doc_string(),
                    .graph_properties = read_properties(graph.metadata_props())};
  // Opsets came with IR version 3.
  if (file.ir_version() == 1 || file.ir_version() == 2) metadata.opsets.emplace("", 1);
  for (const auto& node : graph.node()) read_annotation(node_name(node), node, metadata.node_annotations);
  for (const auto& input : graph.input()) read_annotation(input.name(), input, metadata.value_annotations);
  for (const auto& output : graph.output()) read_annotation(output.name(), output, metadata.value_annotations);
  for (const auto& weight : graph.initializer()) read_annotation(weight.name(), weight, metadata.value_annotations);
  return metadata;
}

void write_metadata(const Metadata& metadata, proto::ModelProto& file) {
  file.set_producer_name(metadata.producer.empty() ? "nir" : metadata.producer);
  file.set_producer_version(metadata.producer_version);
  file.set_domain(metadata.domain);
  file.set_model_version(metadata.model_version);
  file.set_doc_string(metadata.description);
  write_properties(metadata.properties, *file.mutable_metadata_props());

  proto::GraphProto& graph = *file.mutable_graph();
  graph.set_name(metadata.graph_name.empty() ? "main" : metadata.graph_name);
  if (!metadata.graph_description.empty()) graph.set_doc_string(metadata.graph_description);
  write_properties(metadata.graph_properties, *graph.mutable_metadata_props());
  write_annotations(metadata.node_annotations, *graph.mutable_node());
  write_annotations(metadata.value_annotations, *graph.mutable_input());
  write_annotations(metadata.value_annotations, *graph.mutable_output());
  write_annotations(metadata.value_annotations, *graph.mutable_initializer());
}

}  // namespace nir::onnx
