#pragma once

#include <span>

#include <nir/tensor.hpp>

#include "nir/shapes/einsum.hpp"

namespace nir {

// Einsum, as matrix products from left to right. The operands fit the equation, and `extents` are the result's.
Tensor contract(const EinsumEquation& equation, std::span<const Tensor> operands, const Extents& extents);

}  // namespace nir
