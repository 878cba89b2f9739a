#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <nir/tensor.hpp>

#include "src/eval/compute/row_combination.hpp"

namespace nir {

// NumPy's matrix product with one right operand, which is packed for left operands of given dimensions if that pays.
class MatrixProduct {
 public:
  // `transposes_b` reads its last two dimensions swapped.
  MatrixProduct(const Extents& a, const Tensor& b, bool transposes_b = false, Factors factors = Factors::numbers);

  // The result has the product's elements under any dimensions. All three have one type: float32, float64, or an
  // integer of 32 or 64 bits, whose sums wrap. Only integers that are not empty take a bias, with one for each column.
  void operator()(const Tensor& a, Tensor& result, const Tensor* bias = nullptr) const;

 private:
  enum class Order : std::uint8_t { rows, columns, panels };

  template <class T>
  void multiply(const T* a, const T* b, const T* bias, T* result) const;

  // Of one product, after any transposition.
  std::int64_t rows_;
  std::int64_t depth_;
  std::int64_t columns_ = 1;
  Factors factors_;
  Tensor b_;
  Order order_ = Order::rows;
  // For each matrix of the result, the positions of its two operands among their own. None if there is just one.
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs_;
};

// Each matrix of `b`, which is not empty, as `RowCombination::is_in_panels` has it.
Tensor in_panels(const Tensor& b, std::int64_t depth, std::int64_t columns, bool is_transposed);

// Swaps the last two dimensions.
Tensor transposed_matrices(const Tensor& matrices);

}  // namespace nir
