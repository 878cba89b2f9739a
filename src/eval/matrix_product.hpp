#pragma once

#include <cstdint>

#include <nir/tensor.hpp>

namespace nir {

// Whether an operand's last two dimensions are to be read swapped.
struct Transposes {
  bool a = false;
  bool b = false;
};

// NumPy's matrix product, on several threads if that pays. The result has the product's elements under any dimensions.
// All three have one type: float32, float64, or an integer of 32 or 64 bits, whose sums wrap.
void multiply_matrices(const Tensor& a, const Tensor& b, Tensor& result, Transposes transposes = {});

// Whether a product of this many rows would copy a right operand that is stored transposed, rather than read it so.
bool is_worth_transposing(const Tensor& b, std::int64_t rows);

// Swaps the last two dimensions.
Tensor transposed_matrices(const Tensor& matrices);

}  // namespace nir
