#include "src/onnx/types.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace nir::onnx {
namespace {

// Exporters write these for "any size". As symbols, they would claim that all such dimensions are equal.
bool is_placeholder(std::string_view name) {
  constexpr auto placeholders = std::to_array<std::string_view>({"?", "*", "None", "none", "null", "unknown", "unk"});
  return std::ranges::contains(placeholders, name) || name.find_first_not_of("-0123456789 ") == std::string_view::npos;
}

Dim read_dim(const proto::TensorShapeProto::Dimension& dim) {
  if (dim.has_dim_value()) return dim.dim_value() < 0 ? Dim() : Dim(dim.dim_value());
  return is_placeholder(dim.dim_param()) ? Dim() : Dim::symbol(dim.dim_param());
}

ElementType element_or_unknown(std::int32_t number) {
  return element_type_numbered(number).value_or(ElementType::unknown);
}

Type read_tensor_type(const proto::TypeProto::Tensor& tensor) {
  Shape shape;
  if (tensor.has_shape()) {
    shape.emplace();
    for (const auto& dim : tensor.shape().dim()) shape->push_back(read_dim(dim));
  }
  return Type::tensor(element_or_unknown(tensor.elem_type()), std::move(shape));
}

void write_shape(const Dims& dims, proto::TensorShapeProto& shape) {
  for (const Dim& dim : dims) {
    proto::TensorShapeProto::Dimension& message = *shape.add_dim();
    if (const auto number = dim.number()) {
      message.set_dim_value(*number);
    } else if (const auto symbol = dim.symbol_name()) {
      message.set_dim_param(*symbol);
    } else if (!dim.is_unknown()) {
      message.set_dim_param(to_string(dim));
    }
  }
}

}  // namespace

Type read_type(const proto::TypeProto& message) {
  if (message.has_tensor_type()) return read_tensor_type(message.tensor_type());
  if (message.has_sequence_type()) return Type::sequence(read_type(message.sequence_type().elem_type()));
  if (message.has_optional_type()) return Type::optional(read_type(message.optional_type().elem_type()));
  if (message.has_map_type()) {
    return Type::map(element_or_unknown(message.map_type().key_type()), read_type(message.map_type().value_type()));
  }
  return {};
}

void write_type(const Type& type, proto::TypeProto& message) {
  const auto element = static_cast<std::int32_t>(type.element);
  switch (type.kind) {
    case Type::Kind::unknown:
      break;
    case Type::Kind::tensor:
      message.mutable_tensor_type()->set_elem_type(element);
      if (type.shape) write_shape(*type.shape, *message.mutable_tensor_type()->mutable_shape());
      break;
    case Type::Kind::sequence:
      write_type(*type.inner, *message.mutable_sequence_type()->mutable_elem_type());
      break;
    case Type::Kind::optional:
      write_type(*type.inner, *message.mutable_optional_type()->mutable_elem_type());
      break;
    case Type::Kind::map:
      message.mutable_map_type()->set_key_type(element);
      write_type(*type.inner, *message.mutable_map_type()->mutable_value_type());
      break;
  }
}

}  // namespace nir::onnx
