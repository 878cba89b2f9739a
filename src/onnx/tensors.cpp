#include "src/onnx/tensors.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <nir/limits.hpp>

#include "nir/fault.hpp"

namespace nir::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores numbers with their lowest byte first");

using proto::TensorProto;

Error malformed(std::string message) { return {Failure::invalid, "bad-tensor", std::move(message)}; }

std::string describe(ElementType type, const Extents& extents) { return fmt::format("{}{}", type, to_string(extents)); }

void expect_elements(ElementType type, const Extents& extents, std::int64_t stored) {
  if (stored == element_count(extents)) return;
  throw malformed(fmt::format("a {} has {} elements, but the file holds {}", describe(type, extents),
                              element_count(extents), stored));
}

// The lowest `width` bytes of each number.
template <class Number>
Buffer narrowed(const google::protobuf::RepeatedField<Number>& numbers, std::size_t width = sizeof(Number)) {
  std::string bytes(static_cast<std::size_t>(numbers.size()) * width, '\0');
  for (std::size_t offset = 0; const Number number : numbers) {
    std::memcpy(&bytes[offset], &number, width);
    offset += width;
  }
  return Buffer::of(std::move(bytes));
}

// Where a tensor of numbers keeps them if it does not use `raw_data`.
int typed_field(ElementType type) {
  using enum ElementType;
  if (type == float32 || type == complex64) return TensorProto::kFloatDataFieldNumber;
  if (type == float64 || type == complex128) return TensorProto::kDoubleDataFieldNumber;
  if (type == uint32 || type == uint64) return TensorProto::kUint64DataFieldNumber;
  return type == int64 ? TensorProto::kInt64DataFieldNumber : TensorProto::kInt32DataFieldNumber;
}

// What `raw_data` would hold, wherever the tensor keeps it.
Buffer stored_bytes(const TensorProto& tensor, ElementType type, std::size_t size, ExternalData& external) {
  if (tensor.data_location() == TensorProto::EXTERNAL) return external.find(tensor, size);
  if (!tensor.raw_data().empty()) return Buffer::of(tensor.raw_data());
  switch (typed_field(type)) {
    case TensorProto::kFloatDataFieldNumber:
      return narrowed(tensor.float_data());
    case TensorProto::kDoubleDataFieldNumber:
      return narrowed(tensor.double_data());
    case TensorProto::kInt64DataFieldNumber:
      return narrowed(tensor.int64_data());
    case TensorProto::kUint64DataFieldNumber:
      return narrowed(tensor.uint64_data(), byte_width(type));
    default:
      return narrowed(tensor.int32_data(), byte_width(type));
  }
}

// Whether each varint of the typed field is one element, in its lowest bytes.
bool has_varint_elements(ElementType type) {
  return type != ElementType::float32 && type != ElementType::float64 && bit_width(type) >= 8 &&
         (is_integer(type) || is_float(type));
}

// A varint has seven bits in each byte, the lowest first. The eighth says that more follow.
constexpr unsigned varint_continues = 0x80;

Tensor from_varints(ElementType type, Extents extents, const Buffer& stored) {
  const auto ends = [](std::byte byte) { return std::to_integer<unsigned>(byte) < varint_continues; };
  if (stored.data.empty() || !ends(stored.data.back()) ||
      !std::ranges::search_n(stored.data, longest_varint, false, {}, ends).empty()) {
    throw malformed("the list of its elements is damaged");
  }
  expect_elements(type, extents, std::ranges::count_if(stored.data, ends));
  return Tensor::deferred(type, std::move(extents), [stored, width = byte_width(type)](std::span<std::byte> elements) {
    auto next = stored.data.begin();
    for (std::size_t offset = 0; offset < elements.size(); offset += width) {
      std::uint64_t number = 0;
      for (unsigned shift = 0, byte = varint_continues; byte >= varint_continues; shift += 7) {
        byte = next == stored.data.end() ? 0 : std::to_integer<unsigned>(*next++);
        number |= std::uint64_t{byte % varint_continues} << (shift % 64);
      }
      std::memcpy(&elements[offset], &number, width);
    }
  });
}

// Gives each element of 2 or 4 bits a byte of its own. The first lies in the lowest bits.
void unpack(ElementType type, std::span<const std::byte> packed, std::span<std::byte> elements) {
  const auto bits = static_cast<unsigned>(bit_width(type));
  const unsigned sign = is_integer(type) && !is_unsigned(type) ? 1U << (bits - 1) : 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const unsigned field = (std::to_integer<unsigned>(packed[i * bits / 8]) >> (i * bits % 8)) & ((1U << bits) - 1);
    elements[i] = static_cast<std::byte>((field ^ sign) - sign);
  }
}

Tensor from_bytes(ElementType type, Extents extents, const Buffer& stored) {
  if (type == ElementType::boolean) {
    return Tensor::deferred(type, std::move(extents), [stored](std::span<std::byte> elements) {
      std::ranges::transform(stored.data, elements.begin(),
                             [](std::byte flag) { return static_cast<std::byte>(flag != std::byte{0}); });
    });
  }
  if (bit_width(type) < 8) {
    return Tensor::deferred(type, std::move(extents),
                            [type, stored](std::span<std::byte> elements) { unpack(type, stored.data, elements); });
  }
  return Tensor::view(type, std::move(extents), stored.data, stored.owner);
}

Tensor read_strings(const TensorProto& tensor, Extents extents) {
  expect_elements(ElementType::string, extents, tensor.string_data_size());
  return Tensor::of_strings(std::move(extents), {tensor.string_data().begin(), tensor.string_data().end()});
}

// A sparse tensor lists either row-major positions or rows of coordinates.
std::vector<std::int64_t> sparse_positions(const Tensor& indices, std::int64_t count, const Extents& extents) {
  const Extents bounds = indices.rank() == 1 ? Extents{element_count(extents)} : extents;
  const auto rank = static_cast<std::int64_t>(extents.size());
  if (!is_integer(indices.element_type()) ||
      (indices.extents() != Extents{count} && indices.extents() != Extents{count, rank})) {
    throw malformed(fmt::format("the indices of a sparse tensor must be int64[{}] or int64[{},{}], not {}", count,
                                count, rank, indices.type()));
  }
  const std::vector<std::int64_t> coordinates = indices.to_integers();
  std::vector<std::int64_t> positions(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    const std::int64_t bound = bounds[i % bounds.size()];
    if (coordinates[i] < 0 || coordinates[i] >= bound) {
      throw malformed(
          fmt::format("the index {} lies outside a sparse tensor of shape {}", coordinates[i], to_string(extents)));
    }
    std::int64_t& position = positions[i / bounds.size()];
    position = (position * bound) + coordinates[i];
  }
  return positions;
}

}  // namespace

ElementType read_element_type(std::int64_t number) {
  if (const std::optional<ElementType> type = element_type_numbered(number)) return *type;
  reject(number > 0 ? Fault::unsupported : Fault::type, "{} is the number of no known element type", number);
}

std::int64_t packed_bytes(ElementType type, std::int64_t count) {
  require(count <= limits::tensor_bytes, Fault::limit, "a tensor of {} elements is past the limit of {} bytes", count,
          limits::tensor_bytes);
  return ((count * bit_width(type)) + 7) / 8;
}

bool refer_to_model(TensorProto& tensor, std::uint32_t field, std::size_t offset, std::size_t length) {
  const std::optional<ElementType> type = element_type_numbered(tensor.data_type());
  const bool has_more_data = tensor.has_raw_data() || !tensor.float_data().empty() || !tensor.double_data().empty() ||
                             !tensor.int32_data().empty() || !tensor.int64_data().empty() ||
                             !tensor.uint64_data().empty() || tensor.data_location() == TensorProto::EXTERNAL;
  if (!type || type == ElementType::string || has_more_data) return false;
  const bool is_typed = std::cmp_equal(field, typed_field(*type));
  const bool holds_floats = field == TensorProto::kFloatDataFieldNumber || field == TensorProto::kDoubleDataFieldNumber;
  const bool is_raw = field == TensorProto::kRawDataFieldNumber || (is_typed && holds_floats);
  if (!is_raw && !(is_typed && has_varint_elements(*type))) return false;

  tensor.clear_external_data();
  add_external_entry(tensor, offset_in_model, std::to_string(offset));
  add_external_entry(tensor, "length", std::to_string(length));
  if (!is_raw) add_external_entry(tensor, varints_in_model, "");
  return true;
}

Tensor read_tensor(const TensorProto& tensor, ExternalData& external) {
  require(!tensor.has_segment(), Fault::unsupported, "tensors that are stored in segments are not supported");
  const ElementType type = read_element_type(tensor.data_type());
  Extents extents(tensor.dims().begin(), tensor.dims().end());
  if (type == ElementType::string) return read_strings(tensor, std::move(extents));

  const auto size = static_cast<std::size_t>(packed_bytes(type, element_count(extents)));
  const Buffer stored = stored_bytes(tensor, type, size, external);
  if (has_varint_elements(type) && external_entry(tensor, varints_in_model)) {
    return from_varints(type, std::move(extents), stored);
  }
  if (stored.data.size() != size) {
    throw malformed(
        fmt::format("a {} takes {} bytes, but the file holds {}", describe(type, extents), size, stored.data.size()));
  }
  return from_bytes(type, std::move(extents), stored);
}

Tensor read_tensor(const proto::SparseTensorProto& sparse, ExternalData& external) {
  const Tensor values = read_tensor(sparse.values(), external);
  const ElementType type = values.element_type();
  require(type != ElementType::string, Fault::unsupported, "sparse tensors of strings are not supported");
  Extents extents(sparse.dims().begin(), sparse.dims().end());
  std::vector<std::int64_t> positions;
  if (values.size() > 0) positions = sparse_positions(read_tensor(sparse.indices(), external), values.size(), extents);
  return Tensor::deferred(type, std::move(extents), [values, positions](std::span<std::byte> dense) {
    const std::size_t width = byte_width(values.element_type());
    for (std::size_t i = 0; i < positions.size(); ++i) {
      std::memcpy(&dense[static_cast<std::size_t>(positions[i]) * width], &values.bytes()[i * width], width);
    }
  });
}

Buffer raw_data(const Tensor& tensor) {
  const std::span<const std::byte> elements = tensor.unaligned_bytes();
  const auto bits = static_cast<unsigned>(bit_width(tensor.element_type()));
  if (bits >= 8) return {.data = elements, .owner = std::make_shared<const Tensor>(tensor)};
  std::string packed(static_cast<std::size_t>(packed_bytes(tensor.element_type(), tensor.size())), '\0');
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const unsigned field = std::to_integer<unsigned>(elements[i]) & ((1U << bits) - 1);
    char& byte = packed[i * bits / 8];
    byte = static_cast<char>(static_cast<unsigned char>(byte) | (field << (i * bits % 8)));
  }
  return Buffer::of(std::move(packed));
}

void write_tensor_header(const Tensor& tensor, TensorProto& message) {
  message.set_data_type(static_cast<std::int32_t>(tensor.element_type()));
  message.mutable_dims()->Assign(tensor.extents().begin(), tensor.extents().end());
}

void write_tensor(const Tensor& tensor, TensorProto& message) {
  write_tensor_header(tensor, message);
  if (tensor.element_type() != ElementType::string) {
    message.set_raw_data(raw_data(tensor).text());
    return;
  }
  for (const std::string_view text : tensor.values<std::string_view>()) message.add_string_data(text);
}

}  // namespace nir::onnx
