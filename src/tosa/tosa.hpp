#pragma once

#include <string>
#include <string_view>

#include <nir/load.hpp>

#include "src/dialect/program.hpp"

namespace nir::tosa {

inline constexpr std::string_view identifier = "TOSA";

const dialect::Dialect& operators();

// `title` is what messages call the file. Throws if it is damaged or of another version; faults of single parts are in
// the result.
dialect::Program parse(const Buffer& bytes, const std::string& title);

// A scalar that an attribute holds as its bytes, as CLAMP's limits are.
Tensor scalar_from_bytes(const Extents& bytes, ElementType type);

}  // namespace nir::tosa
