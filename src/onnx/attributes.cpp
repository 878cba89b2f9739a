#include "src/onnx/attributes.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "nir/fault.hpp"
#include "src/onnx/encoded_node.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/types.hpp"

namespace nir::onnx {
namespace {

using proto::AttributeProto;

// The first IR version had no `type`, and some exporters still leave it out.
AttributeProto::AttributeType type_of(const AttributeProto& message) {
  if (message.type() != AttributeProto::UNDEFINED) return message.type();
  if (message.has_i()) return AttributeProto::INT;
  if (message.has_f()) return AttributeProto::FLOAT;
  if (message.has_s()) return AttributeProto::STRING;
  if (message.has_t()) return AttributeProto::TENSOR;
  if (message.ints_size() > 0) return AttributeProto::INTS;
  if (message.floats_size() > 0) return AttributeProto::FLOATS;
  if (message.strings_size() > 0) return AttributeProto::STRINGS;
  return AttributeProto::UNDEFINED;
}

// Stores a value, and says of which type it is.
struct Store {
  AttributeProto* message;

  auto operator()(std::int64_t value) const {
    message->set_i(value);
    return AttributeProto::INT;
  }
  auto operator()(float value) const {
    message->set_f(value);
    return AttributeProto::FLOAT;
  }
  auto operator()(const std::string& value) const {
    message->set_s(value);
    return AttributeProto::STRING;
  }
  auto operator()(const Tensor& value) const {
    write_tensor(value, *message->mutable_t());
    return AttributeProto::TENSOR;
  }
  auto operator()(const Type& value) const {
    write_type(value, *message->mutable_tp());
    return AttributeProto::TYPE_PROTO;
  }
  auto operator()(const std::vector<std::int64_t>& values) const {
    message->mutable_ints()->Assign(values.begin(), values.end());
    return AttributeProto::INTS;
  }
  auto operator()(const std::vector<float>& values) const {
    message->mutable_floats()->Assign(values.begin(), values.end());
    return AttributeProto::FLOATS;
  }
  auto operator()(const std::vector<std::string>& values) const {
    message->mutable_strings()->Assign(values.begin(), values.end());
    return AttributeProto::STRINGS;
  }
};

void embed(proto::TensorProto& message, ExternalData& external) {
  if (message.data_location() != proto::TensorProto::EXTERNAL) return;
  const Tensor tensor = read_tensor(message, external);
  const std::string name = message.name();
  message.Clear();
  message.set_name(name);
  write_tensor(tensor, message);
}

void embed(proto::GraphProto& graph, ExternalData& external) {
  for (proto::TensorProto& tensor : *graph.mutable_initializer()) embed(tensor, external);
  for (proto::NodeProto& node : *graph.mutable_node()) {
    for (AttributeProto& attribute : *node.mutable_attribute()) embed_external_data(attribute, external);
  }
}

}  // namespace

AttributeValue read_attribute(const AttributeProto& message, ExternalData& external) {
  switch (type_of(message)) {
    case AttributeProto::INT:
      return message.i();
    case AttributeProto::FLOAT:
      return message.f();
    case AttributeProto::STRING:
      return message.s();
    case AttributeProto::TENSOR:
      return read_tensor(message.t(), external);
    case AttributeProto::SPARSE_TENSOR:
      return read_tensor(message.sparse_tensor(), external);
    case AttributeProto::TYPE_PROTO:
      return read_type(message.tp());
    case AttributeProto::INTS:
      return std::vector<std::int64_t>(message.ints().begin(), message.ints().end());
    case AttributeProto::FLOATS:
      return std::vector<float>(message.floats().begin(), message.floats().end());
    case AttributeProto::STRINGS:
      return std::vector<std::string>(message.strings().begin(), message.strings().end());
    default:
      reject(Fault::attribute, "the operator has no attribute \"{}\" of type {}", message.name(),
             AttributeProto::AttributeType_Name(message.type()));
  }
}

std::vector<Attribute> encoded_attributes(const std::string& encoded) {
  std::vector<Attribute> attributes;
  proto::NodeProto node;
  if (!node.ParseFromString(encoded)) return attributes;
  ExternalData none;
  for (const AttributeProto& message : node.attribute()) {
    try {
      attributes.emplace_back(message.name(), read_attribute(message, none));
    } catch (const Error&) {
      attributes.emplace_back(message.name(), fmt::format("<{}>", AttributeProto::AttributeType_Name(message.type())));
    }
  }
  return attributes;
}

void write_attribute(const Attribute& attribute, AttributeProto& message) {
  message.set_name(attribute.name);
  message.set_type(std::visit(Store{&message}, attribute.value));
}

bool has_graphs(const proto::NodeProto& node) {
  return std::ranges::any_of(node.attribute(), [](const auto& item) { return item.has_g() || item.graphs_size() > 0; });
}

void embed_external_data(AttributeProto& attribute, ExternalData& external) {
  if (attribute.has_t()) embed(*attribute.mutable_t(), external);
  if (attribute.has_g()) embed(*attribute.mutable_g(), external);
  for (proto::TensorProto& tensor : *attribute.mutable_tensors()) embed(tensor, external);
  for (proto::GraphProto& graph : *attribute.mutable_graphs()) embed(graph, external);
}

}  // namespace nir::onnx
