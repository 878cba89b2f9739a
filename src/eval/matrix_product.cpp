#include "src/eval/matrix_product.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

// Eigen's kernels for AVX-512 alone take far longer to compile than its general ones.
#define EIGEN_USE_AVX512_GEMM_KERNELS 0
#include <Eigen/Core>

#include "src/eval/dispatch.hpp"
#include "src/eval/parallel.hpp"
#include "src/eval/row_combination.hpp"
#include "src/eval/strided.hpp"

namespace nir {
namespace {

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using View = Eigen::Map<const Matrix<T>, Eigen::Unaligned, Eigen::OuterStride<>>;

// Eigen's blocked product packs both operands first, which pays once the right one outgrows the cache.
constexpr std::int64_t least_packed_elements = std::int64_t{1} << 17;
constexpr std::int64_t least_packed_rows = 16;
// Below this, a transposed right operand is read in place, a vector at a time.
constexpr std::int64_t least_transposing_rows = 4;

// Each size is that of one matrix, after any transposition.
struct Sizes {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
};

// One matrix's product. The left operand is row-major.
template <class T>
struct Product : Sizes {
  const T* a;
  const T* b;
  T* result;
};

// With a right operand that is stored transposed, each element is the dot product of two rows.
template <class T>
void multiply_by_dot_products(const Product<T>& product) {
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  const auto [rows, depth, columns] = static_cast<const Sizes&>(product);
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    const View<T> b(product.b + (begin * depth), end - begin, depth, Eigen::OuterStride(depth));
    for (std::int64_t row = 0; row < rows; ++row) {
      Eigen::Map<Vector>(product.result + (row * columns) + begin, end - begin).noalias() =
          b * Eigen::Map<const Vector>(product.a + (row * depth), depth);
    }
  };
  parallel_for(columns, cost_of_multiply_adds(rows * depth), std::cref(work));
}

// Fixed panels of the result keep the rounding independent of the number of threads.
constexpr std::int64_t panel_rows = 256;
constexpr std::int64_t panel_columns = 192;

template <class T>
void multiply_panel(const Product<T>& product, bool transposes_b, std::int64_t row, std::int64_t column) {
  const auto [rows, depth, columns] = static_cast<const Sizes&>(product);
  const std::int64_t height = std::min(panel_rows, rows - row);
  const std::int64_t width = std::min(panel_columns, columns - column);
  const View<T> a(product.a + (row * depth), height, depth, Eigen::OuterStride(depth));
  Eigen::Map<Matrix<T>, Eigen::Unaligned, Eigen::OuterStride<>> result(product.result + (row * columns) + column,
                                                                       height, width, Eigen::OuterStride(columns));
  if (transposes_b) {
    result.noalias() = a * View<T>(product.b + (column * depth), width, depth, Eigen::OuterStride(depth)).transpose();
  } else {
    result.noalias() = a * View<T>(product.b + column, depth, width, Eigen::OuterStride(columns));
  }
}

template <class T>
void multiply_packed(const Product<T>& product, bool transposes_b) {
  const std::int64_t down = (product.rows + panel_rows - 1) / panel_rows;
  const std::int64_t across = (product.columns + panel_columns - 1) / panel_columns;
  const std::int64_t cost = cost_of_multiply_adds(product.rows / down * product.depth * (product.columns / across));
  parallel_for(down * across, cost, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t panel = begin; panel < end; ++panel) {
      multiply_panel(product, transposes_b, panel % down * panel_rows, panel / down * panel_columns);
    }
  });
}

bool is_worth_packing(const Sizes& sizes) {
  return sizes.rows >= least_packed_rows && sizes.depth * sizes.columns >= least_packed_elements;
}

template <class T>
void multiply(const Product<T>& product, bool transposes_b) {
  const auto [rows, depth, columns] = static_cast<const Sizes&>(product);
  if constexpr (std::is_floating_point_v<T>) {
    if (columns == 1) return multiply_by_dot_products<T>({{1, depth, rows}, product.b, product.a, product.result});
    if (transposes_b && rows < least_transposing_rows) return multiply_by_dot_products(product);
    if (transposes_b || is_worth_packing(product)) return multiply_packed(product, transposes_b);
  }
  combine_rows<T>({.rows = rows,
                   .depth = depth,
                   .columns = columns,
                   .weights = product.a,
                   .source = product.b,
                   .result = product.result});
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

template <class T>
void multiply_batches(const Tensor& a, const Tensor& b, Tensor& result, const Sizes& sizes, bool transposes_b) {
  const Product<T> first{sizes, a.values<T>().data(), b.values<T>().data(), result.writable<T>().data()};
  const auto [rows, depth, columns] = sizes;
  if (result.size() == rows * columns) return multiply(first, transposes_b);
  const auto pairs = broadcast_pairs(a.extents(), b.extents());
  parallel_for(std::ssize(pairs), cost_of_multiply_adds(rows * depth * columns),
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t i = begin; i < end; ++i) {
                   const auto [left, right] = pairs[i];
                   multiply<T>({sizes, first.a + (left * rows * depth), first.b + (right * depth * columns),
                                first.result + (i * rows * columns)},
                               transposes_b);
                 }
               });
}

Sizes sizes_of(const Tensor& a, const Tensor& b, bool transposes_b) {
  Sizes sizes{.rows = a.rank() > 1 ? a.extents()[a.rank() - 2] : 1, .depth = a.extents().back(), .columns = 1};
  if (b.rank() > 1) sizes.columns = b.extents()[b.rank() - (transposes_b ? 2 : 1)];
  // With one right matrix, the left ones are one tall matrix.
  if (b.size() == sizes.depth * sizes.columns) sizes.rows = a.size() / sizes.depth;
  return sizes;
}

}  // namespace

void multiply_matrices(const Tensor& a, const Tensor& b, Tensor& result, Transposes transposes) {
  if (a.size() == 0 || b.size() == 0) {
    fill_with_zeros(result);
    return;
  }
  const Tensor left = transposes.a ? transposed_matrices(a) : a;
  const Sizes sizes = sizes_of(left, b, transposes.b);
  const ElementType type = result.element_type();
  const bool transposes_b = transposes.b && !is_worth_transposing(b, sizes.rows);
  const Tensor right = transposes.b && !transposes_b ? transposed_matrices(b) : b;
  const ElementType wrapping = bit_width(type) == 32 ? ElementType::uint32 : ElementType::uint64;
  dispatch<float, double, std::uint32_t, std::uint64_t>(is_float(type) ? type : wrapping, [&]<class T>() {
    multiply_batches<T>(left, right, result, sizes, transposes_b);
  });
}

bool is_worth_transposing(const Tensor& b, std::int64_t rows) {
  return !is_float(b.element_type()) || (rows >= least_transposing_rows && b.size() < least_packed_elements);
}

Tensor transposed_matrices(const Tensor& matrices) {
  if (matrices.rank() < 2) return matrices;
  std::vector<std::size_t> order(matrices.rank());
  std::ranges::iota(order, 0);
  std::swap(order[order.size() - 2], order.back());
  return transposed(matrices, order);
}

}  // namespace nir
