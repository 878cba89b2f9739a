#pragma once

#include <array>
#include <string_view>
#include <utility>

#include <nir/element_type.hpp>

namespace nir::tflite {

// By their names in the schema's TensorType.
inline constexpr auto element_types = std::to_array<std::pair<std::string_view, ElementType>>({
    {"FLOAT32", ElementType::float32},
    {"FLOAT16", ElementType::float16},
    {"FLOAT64", ElementType::float64},
    {"BFLOAT16", ElementType::bfloat16},
    {"INT8", ElementType::int8},
    {"INT16", ElementType::int16},
    {"INT32", ElementType::int32},
    {"INT64", ElementType::int64},
    {"UINT8", ElementType::uint8},
    {"UINT16", ElementType::uint16},
    {"UINT32", ElementType::uint32},
    {"UINT64", ElementType::uint64},
    {"BOOL", ElementType::boolean},
});

// The only version that TFLite's interpreter takes.
inline constexpr unsigned schema_version = 3;

}  // namespace nir::tflite
