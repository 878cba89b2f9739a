#pragma once

#include <cstdint>
#include <string_view>

namespace nir {

// QONNX's ways to round. Up is away from zero.
enum class RoundingMode : std::uint8_t { half_even, ceil, floor, up, down, half_up, half_down };

// In either case. Throws `Error` for an unknown name.
RoundingMode rounding_mode_named(std::string_view name);

}  // namespace nir
