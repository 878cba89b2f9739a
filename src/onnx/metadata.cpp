#include "src/onnx/metadata.hpp"

#include <algorithm>
#include <cstdint>

#include "src/onnx/annotations.hpp"

namespace nir::onnx {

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
}

}  // namespace nir::onnx
