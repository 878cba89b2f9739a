#include "src/onnx/write.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <utility>

#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "src/onnx/attributes.hpp"
#include "src/onnx/graph_writer.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/text.hpp"

namespace nir::onnx {
namespace {

void write_properties(const std::vector<std::pair<std::string, std::string>>& properties,
                      Repeated<proto::StringStringEntryProto>& entries) {
  for (const auto& [key, value] : properties) {
    proto::StringStringEntryProto& entry = *entries.Add();
    entry.set_key(key);
    entry.set_value(value);
  }
}

// What onnxruntime 1.26 loads.
constexpr std::int64_t oldest_loadable_opset = 7;
constexpr std::int64_t newest_loadable_opset = 26;
// For a graph that comes from no file. Most tools read it, and it has most operators.
constexpr std::int64_t usual_opset = 17;

// The versions that opaque nodes hold their domains to, since nir cannot tell what they would mean in another.
void find_pins(const Graph& graph, const Opsets& original, Opsets& pins) {
  for (const Node& node : graph.nodes()) {
    for (const Body& body : node.bodies) find_pins(*body.graph, original, pins);
    const auto* opaque = node.op.as<op::Opaque>();
    if (opaque == nullptr) continue;
    const std::int64_t version = std::max<std::int64_t>(opaque->version, 1);
    require(pins.emplace(opaque->domain, version).first->second == version, Fault::unsupported,
            "unknown operators need two versions of the domain {}", domain_title(opaque->domain));
    proto::NodeProto encoded;
    if (encoded.ParseFromString(opaque->encoded) && has_graphs(encoded)) {
      pins.insert(original.begin(), original.end());
    }
  }
}

Opsets fixed_opsets(const Model& model, std::optional<std::int64_t> wish) {
  Opsets pins;
  find_pins(model.graph, model.metadata.opsets, pins);
  if (!wish) return pins;
  if (*wish < oldest_loadable_opset || *wish > newest_opset) {
    throw Error(Failure::usage, "bad-opset",
                fmt::format("nir writes opsets {} to {}, not {}", oldest_loadable_opset, newest_opset, *wish));
  }
  const std::int64_t pinned = pins.emplace("", *wish).first->second;
  require(pinned == *wish, Fault::unsupported, "the model must stay at opset {}, for its unknown operators: {}", pinned,
          pinned == *wish ? "" : to_string(unrunnable_nodes(model.graph).front()));
  return pins;
}

void expect_writable(const Model& model) {
  if (model.failure == Failure::invalid) throw Error(Failure::invalid, model.diagnostics);
  for (const Diagnostic& diagnostic : model.diagnostics) {
    if (diagnostic.code == "newer-opset" || diagnostic.severity == Severity::error) {
      throw Error(Failure::unsupported, model.diagnostics);
    }
  }
}

// The first IR version that has all that the model uses.
std::int64_t ir_version(const Writing& writing) {
  constexpr std::int64_t with_free_initializers = 4;
  constexpr std::int64_t with_functions = 8;
  struct Release {
    std::int64_t ir_version;
    std::int64_t opset;
    ElementType first_new_type;
  };
  constexpr ElementType none{std::numeric_limits<std::uint8_t>::max()};
  constexpr auto releases = std::to_array<Release>({{5, 10, none},
                                                    {6, 11, none},
                                                    {7, 12, none},
                                                    {8, 15, none},
                                                    {9, 19, ElementType::float8e4m3fn},
                                                    {10, 21, ElementType::uint4},
                                                    {11, 23, ElementType::float4e2m1},
                                                    {12, 24, ElementType::float8e8m0},
                                                    {13, 25, ElementType::uint2}});
  ElementType newest_type = ElementType::unknown;
  for (const auto& [message, tensor] : writing.weights) newest_type = std::max(newest_type, tensor.element_type());
  std::int64_t version = writing.functions.empty() ? with_free_initializers : with_functions;
  for (const Release& release : releases) {
    if (writing.opsets.at("") >= release.opset || newest_type >= release.first_new_type) {
      version = std::max(version, release.ir_version);
    }
  }
  return version;
}

void write_opsets(const Opsets& opsets, Repeated<proto::OperatorSetIdProto>& imports) {
  for (const auto& [domain, version] : opsets) {
    proto::OperatorSetIdProto& import = *imports.Add();
    import.set_domain(domain);
    import.set_version(version);
  }
}

void write_header(const Metadata& metadata, Writing& writing, proto::ModelProto& file) {
  file.set_ir_version(std::max(ir_version(writing), std::min(metadata.ir_version, newest_ir_version)));
  write_opsets(writing.opsets, *file.mutable_opset_import());
  file.set_producer_name(metadata.producer.empty() ? "nir" : metadata.producer);
  file.set_producer_version(metadata.producer_version);
  file.set_domain(metadata.domain);
  file.set_model_version(metadata.model_version);
  file.set_doc_string(metadata.description);
  file.mutable_graph()->set_name(metadata.graph_name.empty() ? "main" : metadata.graph_name);
  if (!metadata.graph_description.empty()) file.mutable_graph()->set_doc_string(metadata.graph_description);
  write_properties(metadata.properties, *file.mutable_metadata_props());
  write_properties(metadata.graph_properties, *file.mutable_graph()->mutable_metadata_props());
  for (auto& [bytes, function] : writing.functions) {
    write_opsets(writing.opsets, *function.mutable_opset_import());
    *file.add_functions() = std::move(function);
  }
}

// Writes all but the elements of the weights, raising the opsets until they express every node.
Writing write_structure(const Model& model, const SaveOptions& options, proto::ModelProto& file) {
  expect_writable(model);
  const Opsets fixed = fixed_opsets(model, options.opset);
  Opsets opsets = model.metadata.opsets;
  std::int64_t& standard = opsets.emplace("", usual_opset).first->second;
  standard = std::clamp(standard, oldest_loadable_opset, newest_loadable_opset);
  for (const auto& [domain, version] : fixed) opsets[domain] = version;
  while (true) {
    file.Clear();
    Writing writing{.opsets = opsets};
    Namespace names;
    GraphWriter(writing, names, model.graph, *file.mutable_graph()).write_main();
    if (writing.misfits.empty()) {
      write_header(model.metadata, writing, file);
      return writing;
    }
    std::erase_if(writing.needed, [&](const auto& need) { return fixed.contains(need.first); });
    if (writing.needed.empty()) throw Error(Failure::unsupported, std::move(writing.misfits));
    for (const auto& [domain, version] : writing.needed) opsets[domain] = version;
  }
}

std::int64_t stored_size(const Tensor& tensor) { return packed_bytes(tensor.element_type(), tensor.size()); }

// Small tensors stay in the model, where the shape inference of other tools looks for them.
std::vector<Buffer> store_outside(const Writing& writing, const std::string& location) {
  constexpr std::int64_t smallest_outside = 1024;
  constexpr std::size_t alignment = 4096;
  std::vector<Buffer> pieces;
  std::size_t offset = 0;
  for (const auto& [message, tensor] : writing.weights) {
    if (stored_size(tensor) < smallest_outside) {
      write_tensor(tensor, *message);
      continue;
    }
    pieces.push_back(Buffer::of(std::string((alignment - (offset % alignment)) % alignment, '\0')));
    offset += pieces.back().data.size();
    const std::size_t length = pieces.emplace_back(raw_data(tensor)).data.size();
    set_external(*message,
                 {{"location", location}, {"offset", std::to_string(offset)}, {"length", std::to_string(length)}});
    offset += length;
  }
  return pieces;
}

void store_inside(const Writing& writing) {
  for (const auto& [message, tensor] : writing.weights) write_tensor(tensor, *message);
}

}  // namespace

Written write_binary(const Model& model, const SaveOptions& options, const std::optional<std::string>& weights_file) {
  google::protobuf::Arena arena;
  proto::ModelProto& file = *google::protobuf::Arena::Create<proto::ModelProto>(&arena);
  const Writing writing = write_structure(model, options, file);
  Written written{.opset = writing.opsets.at("")};

  std::int64_t size = 0;
  for (const auto& [message, tensor] : writing.weights) {
    write_tensor_header(tensor, *message);
    size += stored_size(tensor);
  }
  size += static_cast<std::int64_t>(file.ByteSizeLong());
  if (size > options.largest_file) {
    if (!weights_file) reject(Fault::limit, "a model of {} bytes needs a second file for its weights", size);
    written.weights = store_outside(writing, *weights_file);
  } else {
    store_inside(writing);
  }
  require(std::in_range<int>(file.ByteSizeLong()), Fault::limit,
          "even without its weights the model takes {} bytes, and protobuf holds at most 2 GB", file.ByteSizeLong());
  written.contents = file.SerializeAsString();
  return written;
}

Written write_text(const Model& model, const SaveOptions& options) {
  proto::ModelProto file;
  const Writing writing = write_structure(model, options, file);
  store_inside(writing);
  return {.contents = print_text(file), .opset = writing.opsets.at("")};
}

}  // namespace nir::onnx
