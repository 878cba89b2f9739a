#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <nir/load.hpp>

#include "src/dialect/program.hpp"

namespace nir::tosa {

inline constexpr std::string_view identifier = "TOSA";

// By their names in the schema's DType. A shape is a list of int64.
inline constexpr auto element_types = std::to_array<std::pair<std::string_view, ElementType>>({
    {"BOOL", ElementType::boolean},
    {"INT8", ElementType::int8},
    {"INT16", ElementType::int16},
    {"INT32", ElementType::int32},
    {"INT64", ElementType::int64},
    {"FP32", ElementType::float32},
    {"FP16", ElementType::float16},
    {"BF16", ElementType::bfloat16},
});

const dialect::Dialect& operators();

// `title` is what messages call the file. Throws if it is damaged or of another version; faults of single parts are in
// the result.
dialect::Program parse(const Buffer& bytes, const std::string& title);

// A scalar that an attribute holds as its bytes, as CLAMP's limits are.
Tensor scalar_from_bytes(const Extents& bytes, ElementType type);

}  // namespace nir::tosa
