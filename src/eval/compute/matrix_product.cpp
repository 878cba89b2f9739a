#include "src/eval/compute/matrix_product.hpp"

#include <algorithm>
#include <concepts>
#include <functional>
#include <numeric>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/eigen_loops.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/strided.hpp"

namespace nir {
namespace {

// Packing pays once the right operand outgrows the first cache, and several rows read it.
constexpr std::int64_t least_packed_elements = std::int64_t{1} << 14;
constexpr std::int64_t least_packed_rows = 4;

// result[i] is the dot product of `vector` and row i of `matrix`.
template <class T>
void multiply_by_vector(const T* matrix, std::int64_t rows, std::int64_t depth, const T* vector, T* result) {
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    with_widest_bytes([&]<std::size_t Bytes> {
      EigenLoopsFor<Bytes>::multiply(matrix + (begin * depth), end - begin, depth, vector, result + begin);
    });
  };
  parallel_for(rows, cost_of_multiply_adds(depth), std::cref(work));
}

// For each matrix of the result, the positions of its two operands among their own matrices.
std::vector<std::pair<std::int64_t, std::int64_t>> broadcast_pairs(const Extents& a, const Extents& b) {
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs{{0, 0}};
  std::int64_t a_stride = 1;
  std::int64_t b_stride = 1;
  for (std::size_t from_end = 3; from_end <= std::max(a.size(), b.size()); ++from_end) {
    const std::int64_t a_size = from_end <= a.size() ? a[a.size() - from_end] : 1;
    const std::int64_t b_size = from_end <= b.size() ? b[b.size() - from_end] : 1;
    const std::size_t inner = pairs.size();
    for (std::int64_t index = 1; index < std::max(a_size, b_size); ++index) {
      for (std::size_t i = 0; i < inner; ++i) {
        pairs.emplace_back(pairs[i].first + (index % a_size * a_stride), pairs[i].second + (index % b_size * b_stride));
      }
    }
    a_stride *= a_size;
    b_stride *= b_size;
  }
  return pairs;
}

}  // namespace

Tensor in_panels(const Tensor& b, std::int64_t depth, std::int64_t columns, bool is_transposed) {
  Tensor packed = Tensor::uninitialized(b.element_type(), {b.size()});
  const std::int64_t size = depth * columns;
  const std::int64_t depth_stride = is_transposed ? 1 : columns;
  const std::int64_t column_stride = is_transposed ? depth : 1;
  const auto copy = [&](std::int64_t first, std::int64_t panels, std::int64_t width) {
    const Layout from{{size, width * column_stride, depth_stride, column_stride}, first * column_stride};
    const Layout to{{size, depth * width, width, 1}, first * depth};
    StridedCopy({b.size() / size, panels, depth, width}, from, to)(b, packed);
  };
  const std::int64_t width = panel_columns(byte_width(b.element_type()));
  copy(0, columns / width, width);
  copy(columns / width * width, 1, columns % width);
  return packed;
}

MatrixProduct::MatrixProduct(const Extents& a, const Tensor& b, bool transposes_b, Factors factors)
    : rows_(a.size() > 1 ? a[a.size() - 2] : 1), depth_(a.back()), factors_(factors), b_(b) {
  if (b.size() == 0 || element_count(a) == 0) return;
  if (b.rank() > 1) columns_ = b.extents()[b.rank() - (transposes_b ? 2 : 1)];
  if (b.size() == depth_ * columns_) {
    // With one right matrix, the left ones are one tall matrix.
    rows_ = element_count(a) / depth_;
  } else {
    pairs_ = broadcast_pairs(a, b.extents());
  }
  if (columns_ == 1) return;
  const bool has_few_rows = rows_ < least_packed_rows;
  if (transposes_b && has_few_rows && is_float(b.element_type())) {
    order_ = Order::columns;
  } else if (transposes_b || (!has_few_rows && depth_ * columns_ >= least_packed_elements)) {
    order_ = Order::panels;
    b_ = in_panels(b, depth_, columns_, transposes_b);
  }
}

template <class T>
void MatrixProduct::multiply(const T* a, const T* b, const T* bias, T* result) const {
  if constexpr (std::floating_point<T>) {
    if (columns_ == 1) return multiply_by_vector(a, rows_, depth_, b, result);
    if (order_ == Order::columns) {
      for (std::int64_t row = 0; row < rows_; ++row) {
        multiply_by_vector(b, columns_, depth_, a + (row * depth_), result + (row * columns_));
      }
      return;
    }
  }
  combine_rows<T>({.rows = rows_,
                   .depth = depth_,
                   .columns = columns_,
                   .factors = factors_,
                   .weights = a,
                   .column_bias = bias,
                   .source = b,
                   .is_in_panels = order_ == Order::panels,
                   .result = result});
}

void MatrixProduct::operator()(const Tensor& a, Tensor& result, const Tensor* bias) const {
  if (a.size() == 0 || b_.size() == 0) {
    fill_with_zeros(result);
    return;
  }
  const ElementType type = result.element_type();
  const ElementType wrapping = bit_width(type) == 32 ? ElementType::uint32 : ElementType::uint64;
  dispatch<float, double, std::uint32_t, std::uint64_t>(is_float(type) ? type : wrapping, [&]<class T>() {
    const T* const lefts = a.values<T>().data();
    const T* const rights = b_.values<T>().data();
    T* const results = result.writable<T>().data();
    const T* const starts = bias ? bias->values<T>().data() : nullptr;
    if (pairs_.empty()) return multiply(lefts, rights, starts, results);
    const auto work = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        multiply(lefts + (pairs_[i].first * rows_ * depth_), rights + (pairs_[i].second * depth_ * columns_), starts,
                 results + (i * rows_ * columns_));
      }
    };
    parallel_for(std::ssize(pairs_), cost_of_multiply_adds(rows_ * depth_ * columns_), std::cref(work));
  });
}

Tensor transposed_matrices(const Tensor& matrices) {
  if (matrices.rank() < 2) return matrices;
  std::vector<std::size_t> order(matrices.rank());
  std::ranges::iota(order, 0);
  std::swap(order[order.size() - 2], order.back());
  return transposed(matrices, order);
}

}  // namespace nir
