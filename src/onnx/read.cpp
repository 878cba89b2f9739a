#include "src/onnx/read.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string_view>
#include <utility>

#include <nir/limits.hpp>

#include "nir/fault.hpp"
#include "nir/qualified_name.hpp"
#include "src/onnx/annotations.hpp"
#include "src/onnx/attributes.hpp"
#include "src/onnx/graph_reader.hpp"
#include "src/onnx/metadata.hpp"
#include "src/onnx/parse.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/text.hpp"
#include "src/onnx/weight_layouts.hpp"

namespace nir::onnx {
namespace {

void count_parameters(const proto::TensorProto& tensor, FileCounts& counts, std::int64_t per_byte = 1) {
  const Dim claimed = product(Dims(tensor.dims().begin(), tensor.dims().end()));
  const std::optional<ElementType> type = element_type_numbered(tensor.data_type());
  const std::int64_t size = claimed.number().value_or(-1);
  // Reading reports the tensors that are passed over here.
  if (!type || size < 0 || size > limits::tensor_bytes || counts.parameters > limits::tensor_bytes << 20) return;
  counts.parameters += type == ElementType::uint8 ? size * per_byte : size;
  counts.parameter_bytes += packed_bytes(*type, size);
}

void count(const proto::GraphProto& graph, FileCounts& counts) {
  const auto packed = packed_tensors(graph);
  for (const proto::TensorProto& weight : graph.initializer()) {
    const auto packing = packed.find(weight.name());
    count_parameters(weight, counts, packing == packed.end() ? 1 : packing->second);
  }
  for (const proto::SparseTensorProto& weight : graph.sparse_initializer()) count_parameters(weight.values(), counts);
  for (const proto::NodeProto& node : graph.node()) {
    ++counts.operators[qualified_name(canonical_domain(node.domain()), node.op_type())];
    for (const proto::AttributeProto& attribute : node.attribute()) {
      if (node.op_type() == "Constant" && attribute.has_t()) count_parameters(attribute.t(), counts);
      for_each_graph(attribute, [&](const proto::GraphProto& body) { count(body, counts); });
    }
  }
}

void check_ir_version(std::int64_t version, Findings& findings) {
  if (version < 1) findings.invalid({.code = "missing-ir-version", .message = "the model states no IR version"});
  if (version > newest_ir_version) {
    findings.warn({.code = "newer-ir-version",
                   .message = fmt::format("IR version {} is newer than {}, the last that nir knows", version,
                                          newest_ir_version)});
  }
}

void list_functions(const proto::ModelProto& model, Reading& reading) {
  for (const proto::FunctionProto& function : model.functions()) {
    const std::string domain = canonical_domain(function.domain());
    if (reading.functions.try_emplace({domain, function.name(), function.overload()}, &function).second) continue;
    reading.findings.invalid(
        {.code = "duplicate-function",
         .message = fmt::format("the function {} is defined twice", qualified_name(domain, function.name()))});
  }
}

// Counts the nodes that calls stand for without reading them, so that a model past the limit is refused at once.
class Expansion {
 public:
  explicit Expansion(const Reading& reading) : reading_(&reading) {}

  std::size_t size_of(const Repeated<proto::NodeProto>& nodes, std::size_t depth = 0) {
    if (depth > limits::nesting) return 0;  // which the builder refuses
    std::size_t size = 0;
    for (const proto::NodeProto& node : nodes) {
      size += 1 + size_of_call(node, depth);
      for (const proto::AttributeProto& attribute : node.attribute()) {
        for_each_graph(attribute, [&](const proto::GraphProto& body) { size += size_of(body.node(), depth + 1); });
      }
      if (size > reading_->nodes_left) throw ExpandsTooFar();
    }
    return size;
  }

 private:
  std::size_t size_of_call(const proto::NodeProto& node, std::size_t depth) {
    const proto::FunctionProto* function = reading_->function_of(node);
    if (function == nullptr) return 0;
    const auto [entry, is_new] = sizes_.emplace(function, 0);
    if (is_new) entry->second = size_of(function->node(), depth + 1);
    return entry->second;
  }

  const Reading* reading_;
  std::map<const proto::FunctionProto*, std::size_t> sizes_;
};

Graph read_graph(const proto::GraphProto& graph, const Model& model, Reading& reading) {
  std::size_t nodes = 0;
  for (const auto& [name, count] : model.counts.operators) nodes += static_cast<std::size_t>(count);
  require(nodes <= limits::nodes, Fault::limit, "the model has {} nodes, past the limit of {}", nodes, limits::nodes);
  constexpr std::size_t readings_of_a_loop = 4;
  reading.nodes_left = (readings_of_a_loop * nodes) + limits::expanded_nodes;

  Builder builder({.fold = reading.fold, .on_fault = [&](const Error& error) { reading.findings.fault(error); }});
  const Frame frame{.opsets = model.metadata.opsets};
  try {
    if (!reading.functions.empty()) Expansion(reading).size_of(graph.node());
    GraphReader(reading, frame, builder).read_main(graph);
  } catch (const ExpandsTooFar&) {
    reject(Fault::limit, "its functions and loops expand past the limit of {} nodes", limits::expanded_nodes);
  }
  return builder.finish();
}

}  // namespace

Model read_model(const Source& source, const Folder& fold, const Overridable& overridable) {
  google::protobuf::Arena arena;
  proto::ModelProto& file = *google::protobuf::Arena::Create<proto::ModelProto>(&arena);
  const std::string_view bytes = source.bytes.text();
  if (source.encoding == Encoding::text) {
    parse_text(bytes, source.title, file);
  } else {
    parse_binary(source.bytes, source.title, file);
  }

  Model model{.metadata = read_metadata(file), .counts = {.file_bytes = std::ssize(bytes)}};
  count(file.graph(), model.counts);
  Reading reading{.external = ExternalData(source.bytes, source.external_files), .fold = fold};
  reading.channel_block = evident_channel_block(file.graph());
  // Before, every weight had to be listed as an input.
  reading.has_input_defaults = file.ir_version() >= first_ir_with_defaults;
  if (reading.has_input_defaults) reading.overridable = overridable;
  check_ir_version(file.ir_version(), reading.findings);
  list_functions(file, reading);
  try {
    model.graph = read_graph(file.graph(), model, reading);
  } catch (const Error& error) {
    reading.findings.fault(error);
  }
  read_annotations(file, model.graph, model.metadata);
  model.metadata.input_defaults = std::move(reading.input_defaults);
  model.diagnostics = reading.findings.diagnostics();
  model.failure = reading.findings.failure();
  return model;
}

}  // namespace nir::onnx
