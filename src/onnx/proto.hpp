#pragma once

#include <cstddef>
#include <cstdint>

#include <onnx/onnx_pb.h>

namespace nir::onnx {

namespace proto = ::onnx;

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// The lowest bits of a field's tag say how it is stored, and the others are its number.
enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };
inline constexpr unsigned wire_type_bits = 3;
inline constexpr std::size_t longest_varint = 10;

}  // namespace nir::onnx
