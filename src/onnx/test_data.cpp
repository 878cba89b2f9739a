#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/test_data.hpp>
#include <onnx/onnx-data.pb.h>

#include "nir/fault.hpp"
#include "src/onnx/identify.hpp"
#include "src/onnx/tensors.hpp"

namespace nir {
namespace {

using ::onnx::MapProto;
using ::onnx::OptionalProto;
using ::onnx::SequenceProto;
using ::onnx::TensorProto;

Data decode(const SequenceProto& message);

Data decode(const TensorProto& message) {
  onnx::ExternalData none;
  return onnx::read_tensor(message, none);
}

// A map's values are a sequence of scalars in a file, and one list in memory.
Tensor gather_scalars(const Data::Sequence& scalars) {
  if (scalars.empty()) return {};
  const ElementType type = scalars.front().tensor().element_type();
  Tensor list = Tensor::uninitialized(type, {static_cast<std::int64_t>(scalars.size())});
  auto next = list.writable_bytes().begin();
  for (const Data& scalar : scalars) {
    require(scalar.tensor().element_type() == type && scalar.tensor().size() == 1, Fault::type,
            "the values of a map must be single {} elements, not {}", type, scalar.type());
    next = std::ranges::copy(scalar.tensor().bytes(), next).out;
  }
  return type == ElementType::string ? list.owning_its_strings() : list;
}

Data decode(const MapProto& message) {
  const ElementType key_type = onnx::read_element_type(message.key_type());
  Map map{.values = gather_scalars(decode(message.values()).sequence())};
  if (key_type == ElementType::string) {
    map.keys =
        Tensor::of_strings({message.string_keys_size()}, {message.string_keys().begin(), message.string_keys().end()});
  } else {
    map.keys = Tensor::list(std::vector<std::int64_t>(message.keys().begin(), message.keys().end())).as(key_type);
  }
  require(map.keys.size() == map.values.size(), Fault::shape, "a map has {} keys but {} values", map.keys.size(),
          map.values.size());
  return Data(std::move(map));
}

Data decode(const OptionalProto& message) {
  if (message.has_tensor_value()) return decode(message.tensor_value());
  if (message.has_sequence_value()) return decode(message.sequence_value());
  if (message.has_map_value()) return decode(message.map_value());
  return {};
}

Data decode(const SequenceProto& message) {
  Data::Sequence items;
  for (const auto& item : message.tensor_values()) items.push_back(decode(item));
  for (const auto& item : message.sequence_values()) items.push_back(decode(item));
  for (const auto& item : message.map_values()) items.push_back(decode(item));
  for (const auto& item : message.optional_values()) items.push_back(decode(item));
  return Data(std::move(items));
}

template <class Message>
Data parse(std::string_view bytes, std::string_view file_name) {
  const auto refusal = [&](std::string_view cause) {
    return Error(Failure::unreadable, "bad-test-data",
                 fmt::format("\"{}\" is no {}: {}", file_name, Message().GetTypeName(), cause));
  };
  Message message;
  // One kind of message often parses as another, with its data left over in unknown fields.
  if (!message.ParseFromString(bytes) || !message.unknown_fields().empty()) {
    throw refusal(fmt::format("it is {}", onnx::identify(bytes).value_or("damaged, or another kind of message")));
  }
  try {
    return decode(message);
  } catch (const Error& error) {
    throw refusal(bytes.empty() ? "it is empty" : error.what());
  }
}

// Sequences and optionals number the kinds of their contents alike.
SequenceProto::DataType kind_of(const Data& data, const Type& type) {
  if (data.is_sequence() || type.kind == Type::Kind::sequence) return SequenceProto::SEQUENCE;
  if (data.is_map() || type.kind == Type::Kind::map) return SequenceProto::MAP;
  return SequenceProto::TENSOR;
}

Type inner_type(const Type& type) { return type.inner ? *type.inner : Type(); }

void encode(const Data& data, const Type& /*type*/, TensorProto& message) {
  onnx::write_tensor(data.tensor(), message);
}

void encode(const Data& data, const Type& /*type*/, MapProto& message) {
  const auto& [keys, values] = data.map();
  message.set_key_type(static_cast<std::int32_t>(keys.element_type()));
  if (keys.element_type() == ElementType::string) {
    for (const std::string_view key : keys.values<std::string_view>()) message.add_string_keys(key);
  } else {
    for (const std::int64_t key : keys.to_integers()) message.add_keys(key);
  }
  SequenceProto& scalars = *message.mutable_values();
  scalars.set_elem_type(SequenceProto::TENSOR);
  const std::size_t width = byte_width(values.element_type());
  for (std::size_t offset = 0; offset < values.bytes().size(); offset += width) {
    onnx::write_tensor(Tensor::view(values.element_type(), {}, values.bytes().subspan(offset, width), nullptr),
                       *scalars.add_tensor_values());
  }
}

void encode(const Data& data, const Type& type, SequenceProto& message) {
  const Type inner = inner_type(type);
  message.set_elem_type(kind_of(data.sequence().empty() ? Data() : data.sequence().front(), inner));
  for (const Data& item : data.sequence()) {
    if (item.is_sequence()) {
      encode(item, inner, *message.add_sequence_values());
    } else if (item.is_map()) {
      encode(item, inner, *message.add_map_values());
    } else {
      encode(item, inner, *message.add_tensor_values());
    }
  }
}

void encode(const Data& data, const Type& type, OptionalProto& message) {
  const Type inner = inner_type(type);
  message.set_elem_type(data.is_nothing() ? SequenceProto::UNDEFINED : kind_of(data, inner));
  if (data.is_tensor()) encode(data, inner, *message.mutable_tensor_value());
  if (data.is_sequence()) encode(data, inner, *message.mutable_sequence_value());
  if (data.is_map()) encode(data, inner, *message.mutable_map_value());
}

template <class Message>
std::string serialize(const Data& data, const Type& type, std::string_view name) {
  Message message;
  message.set_name(name);
  encode(data, type, message);
  require(std::in_range<int>(message.ByteSizeLong()), Fault::limit,
          "\"{}\" takes {} bytes, and a .pb file holds at most 2 GB", name, message.ByteSizeLong());
  return message.SerializeAsString();
}

}  // namespace

Data decode_test_data(std::string_view bytes, const Type& type, std::string_view file_name) {
  if (type.kind == Type::Kind::optional) return parse<OptionalProto>(bytes, file_name);
  if (type.kind == Type::Kind::sequence) return parse<SequenceProto>(bytes, file_name);
  if (type.kind == Type::Kind::map) return parse<MapProto>(bytes, file_name);
  return parse<TensorProto>(bytes, file_name);
}

std::string encode_test_data(const Data& data, const Type& type, std::string_view value_name) {
  if (type.kind == Type::Kind::optional || data.is_nothing()) return serialize<OptionalProto>(data, type, value_name);
  if (data.is_sequence()) return serialize<SequenceProto>(data, type, value_name);
  if (data.is_map()) return serialize<MapProto>(data, type, value_name);
  return serialize<TensorProto>(data, type, value_name);
}

}  // namespace nir
