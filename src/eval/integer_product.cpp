#include <algorithm>
#include <cstdint>
#include <utility>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/integer_sums.hpp"
#include "src/eval/quantization.hpp"

namespace nir {
namespace {

using enum ElementType;
using Word = std::uint32_t;

Extents with_axis_of_one(Extents extents, std::size_t from_end) {
  extents[extents.size() - from_end] = 1;
  return extents;
}

struct RightMatrices {
  MatrixProduct multiply;
  Tensor zero_point;
  Tensor centered_sums;  // of each column
};

RightMatrices right_matrices(const Invocation& call, const Extents& left, QuantizedOperand b, bool transposes) {
  Tensor values = transposes ? transposed_matrices(call.input(b.values)) : call.input(b.values);
  if (values.rank() == 1) values = values.reshaped({values.size(), 1});
  const std::int64_t depth = values.extents()[values.rank() - 2];
  const Tensor quads = as_quads(call, values, values.rank() - 2, int8);
  const Tensor zero_point = aligned(moved_zero_point(call.optional_input(b.zero_point), values, int8), 0);
  const Tensor ones = quads_of_ones(call, {1, depth});
  Tensor sums = call.scratch(uint32, with_axis_of_one(values.extents(), 2));
  MatrixProduct(ones.extents(), quads, false, Factors::quads)(ones, sums);
  map_elements<Word, Word, Word>(
      sums, [depth](Word sum, Word zero) { return sum - (static_cast<Word>(depth) * zero); }, sums, zero_point);
  return {MatrixProduct(left, quads, false, Factors::quads), zero_point, sums};
}

}  // namespace

Tensor matrix_sums(Invocation& call, const Tensor& a, const Tensor* a_zero_point, QuantizedOperand b,
                   bool transposes_b) {
  Extents extents = call.output_extents();
  if (call.input(b.values).rank() == 1) extents.push_back(1);
  if (a.rank() == 1) extents.insert(extents.end() - 1, 1);
  Tensor sums = call.scratch(int32, std::move(extents));
  if (sums.size() == 0) return sums;

  const Tensor left = as_quads(call, a, a.rank() - 1, uint8);
  const auto right =
      call.prepared({b.values, b.zero_point}, [&] { return right_matrices(call, left.extents(), b, transposes_b); });
  const Tensor left_zero = aligned(moved_zero_point(a_zero_point, a, uint8), 1);
  const bool is_symmetric = std::ranges::all_of(right->zero_point.values<Word>(), [](Word q) { return q == 0; });
  if (is_symmetric && left_zero.size() == 1 && right->centered_sums.rank() == 2 && a.size() > 0) {
    Tensor bias = call.scratch(uint32, right->centered_sums.extents());
    map_elements<Word, Word, Word>(
        bias, [](Word p, Word sum_of_b) { return -p * sum_of_b; }, left_zero, right->centered_sums);
    right->multiply(left, sums, &bias);
    return sums;
  }
  right->multiply(left, sums);
  map_elements<Word, Word, Word, Word, Word, Word>(
      sums,
      [](Word sum, Word q, Word sum_of_a, Word p, Word sum_of_b) { return sum - (q * sum_of_a) - (p * sum_of_b); },
      sums, right->zero_point, sums_of_parts(call, left, uint8, with_axis_of_one(left.extents(), 1)), left_zero,
      right->centered_sums);
  return sums;
}

}  // namespace nir
