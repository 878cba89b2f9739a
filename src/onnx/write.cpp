#include "src/onnx/write.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <utility>

#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "src/onnx/annotations.hpp"
#include "src/onnx/attributes.hpp"
#include "src/onnx/graph_writer.hpp"
#include "src/onnx/metadata.hpp"
#include "src/onnx/serialize.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/text.hpp"

namespace nir::onnx {
namespace {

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
  std::int64_t version = writing.functions.empty() ? first_ir_with_defaults : with_functions;
  for (const Release& release : releases) {
    if (writing.opsets.at("") >= release.opset || newest_type >= release.first_new_type) {
      version = std::max(version, release.ir_version);
    }
  }
  return version;
}

void write_header(const Metadata& metadata, Writing& writing, proto::ModelProto& file) {
  file.set_ir_version(std::max(ir_version(writing), std::min(metadata.ir_version, newest_ir_version)));
  write_opsets(writing.opsets, *file.mutable_opset_import());
  write_metadata(metadata, file);
  for (auto& [bytes, function] : writing.functions) {
    write_opsets(writing.opsets, *function.mutable_opset_import());
    *file.add_functions() = std::move(function);
  }
}

bool fits_opset(std::int64_t version, const Graph& graph, const Node& node) {
  const bool is_weight = node.op.is<op::Constant>() && node.name.empty();
  return is_weight || !node.op.schema().domain.empty() || std::holds_alternative<Form>(downgrade(graph, node, version));
}

// Writes all but the elements of the weights. Nodes are taken apart to keep an opset that was asked for, or that is the
// model's own. Failing that, the opsets are raised until they express every node.
Writing write_structure(const Model& model, const SaveOptions& options, TakeApart take_apart, proto::ModelProto& file) {
  expect_writable(model);
  const Opsets fixed = fixed_opsets(model, options.opset);
  Opsets opsets = model.metadata.opsets;
  bool keeps_opset = opsets.contains("") || fixed.contains("");
  std::int64_t& standard = opsets.emplace("", usual_opset).first->second;
  standard = std::clamp(standard, oldest_loadable_opset, newest_loadable_opset);
  for (const auto& [domain, version] : fixed) opsets[domain] = version;
  Graph graph = model.graph;
  while (true) {
    file.Clear();
    Writing writing{.opsets = opsets, .takes_caveats = fixed.contains("")};
    Namespace names;
    GraphWriter(writing, names, graph, *file.mutable_graph()).write_main(model.metadata.input_defaults);
    if (writing.misfits.empty()) {
      write_header(model.metadata, writing, file);
      writing.caveats.append_range(write_annotations(model.metadata, graph, *file.mutable_graph()));
      if (options.on_warning) std::ranges::for_each(writing.caveats, options.on_warning);
      return writing;
    }
    if (std::exchange(keeps_opset, false)) {
      graph = take_apart(graph, std::bind_front(fits_opset, standard));
      continue;
    }
    std::erase_if(writing.needed, [&](const auto& need) { return fixed.contains(need.first); });
    if (writing.needed.empty()) throw Error(Failure::unsupported, std::move(writing.misfits));
    for (const auto& [domain, version] : writing.needed) opsets[domain] = version;
  }
}

std::int64_t stored_size(const Tensor& tensor) { return packed_bytes(tensor.element_type(), tensor.size()); }

// Leaves only the large ones to be stored. The shape inference of other tools looks for small ones in the model.
void store_small_weights(Writing& writing) {
  constexpr std::int64_t smallest_outside = 1024;
  for (const auto& [message, tensor] : std::exchange(writing.weights, {})) {
    if (stored_size(tensor) < smallest_outside) {
      write_tensor(tensor, *message);
    } else {
      write_tensor_header(tensor, *message);
      writing.weights.emplace_back(message, tensor);
    }
  }
}

std::vector<Buffer> store_outside(const Writing& writing, const std::string& location) {
  constexpr std::size_t alignment = 4096;
  std::vector<Buffer> pieces;
  std::size_t offset = 0;
  for (const auto& [message, tensor] : writing.weights) {
    pieces.push_back(Buffer::of(std::string((alignment - (offset % alignment)) % alignment, '\0')));
    offset += pieces.back().data.size();
    const std::size_t length = pieces.emplace_back(raw_data(tensor)).data.size();
    add_external_entry(*message, "location", location);
    add_external_entry(*message, "offset", std::to_string(offset));
    add_external_entry(*message, "length", std::to_string(length));
    offset += length;
  }
  return pieces;
}

}  // namespace

Written write_binary(const Model& model, const SaveOptions& options, const std::optional<std::string>& weights_file,
                     TakeApart take_apart) {
  google::protobuf::Arena arena;
  proto::ModelProto& file = *google::protobuf::Arena::Create<proto::ModelProto>(&arena);
  Writing writing = write_structure(model, options, take_apart, file);
  Written written{.opset = writing.opsets.at("")};
  store_small_weights(writing);

  // A weight also brings a tag and a length, and lengthens those of the messages around it.
  constexpr std::int64_t framing = 16;
  auto size = static_cast<std::int64_t>(file.ByteSizeLong());
  require(std::in_range<int>(size), Fault::limit,
          "even without its weights the model takes {} bytes, and protobuf holds at most 2 GB", size);
  for (const auto& [message, tensor] : writing.weights) size += stored_size(tensor) + framing;
  RawData inside;
  if (size <= options.largest_file && std::in_range<int>(size)) {
    for (const auto& [message, tensor] : writing.weights) inside.emplace(message, raw_data(tensor));
  } else {
    if (!weights_file) reject(Fault::limit, "a model of {} bytes needs a second file for its weights", size);
    written.weights = store_outside(writing, *weights_file);
  }
  written.contents = serialize(file, inside);
  return written;
}

Written write_text(const Model& model, const SaveOptions& options, TakeApart take_apart) {
  proto::ModelProto file;
  const Writing writing = write_structure(model, options, take_apart, file);
  for (const auto& [message, tensor] : writing.weights) write_tensor(tensor, *message);
  return {.contents = {Buffer::of(print_text(file))}, .opset = writing.opsets.at("")};
}

}  // namespace nir::onnx
