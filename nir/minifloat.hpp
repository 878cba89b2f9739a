#pragma once

#include <cstdint>

#include <nir/element_type.hpp>

// The float types of 16 bits or fewer, as bit patterns.
namespace nir {

double decode_minifloat(ElementType type, std::uint16_t bits);

// Rounds to nearest, ties to even. Past the largest finite value it gives that value if `saturate` (or if the type has
// nothing else to give), and otherwise infinity, or NaN in a type without infinities.
std::uint16_t encode_minifloat(ElementType type, double value, bool saturate);

}  // namespace nir
