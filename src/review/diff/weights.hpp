#pragma once

#include <optional>

#include <nir/diff.hpp>
#include <nir/tensor.hpp>

namespace nir::review {

// As `==`, but it reads mapped tensors where they lie, aligned or not.
bool have_equal_bits(const Tensor& first, const Tensor& second);

// Nothing unless both hold floats, or both integers, in one shape. Codes cannot be held against floats without a scale.
std::optional<WeightDelta> delta_between(const Tensor& first, const Tensor& second);

}  // namespace nir::review
