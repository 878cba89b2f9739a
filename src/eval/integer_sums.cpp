// The processor multiplies int8 by uint8, four pairs at a time. So both operands are packed into quads along the axis
// that is summed, with the other type's sign bit flipped, and their zero points are taken out afterwards:
//
//   sum of (a - p) * (b - q)  =  sum of a * b  -  q * sum of a  -  p * sum of (b - q)
#include "src/eval/integer_sums.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/convolver.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/quantization.hpp"

namespace nir {
namespace {

using enum ElementType;
using Word = std::uint32_t;

constexpr std::int64_t quad_size = 4;
constexpr Word in_each_byte = 0x01010101;

std::int64_t quads_for(std::int64_t bytes) { return (bytes + quad_size - 1) / quad_size; }

// Interleaves up to four rows, and leaves the other bytes zero.
template <int rows = quad_size>
void interleave(const std::uint8_t* __restrict from, std::int64_t count, std::int64_t length, Word flip,
                Word* __restrict to) {
  if constexpr (rows > 1) {
    if (count < rows) return interleave<rows - 1>(from, count, length, flip, to);
  }
  for (std::int64_t i = 0; i < length; ++i) {
    Word quad = 0;
#pragma GCC unroll 4
    for (int row = 0; row < rows; ++row) quad |= (from[(row * length) + i] ^ flip) << (8 * row);
    to[i] = quad;
  }
}

// Packs each four neighbours along an axis into a quad of `type`. Flipping their sign bits moves them by 128.
Tensor as_quads(const Invocation& call, const Tensor& bytes, std::size_t axis, ElementType type) {
  require(bytes.element_type() == int8 || bytes.element_type() == uint8, Fault::unsupported,
          "nir cannot compute this operator on {}", bytes.element_type());
  Extents extents = bytes.extents();
  const std::int64_t count = extents[axis] = quads_for(extents[axis]);
  Tensor quads = call.scratch(uint32, std::move(extents));
  if (quads.size() == 0) return quads;
  const AroundAxis around(bytes.extents(), axis);
  const std::uint8_t flip = bytes.element_type() == type ? 0 : 0x80;
  const std::uint8_t* const from = bytes.values<std::uint8_t>().data();
  Word* const to = quads.writable<Word>().data();
  if (around.inner == 1) {
    for (std::int64_t row = 0; row < around.outer; ++row) {
      to[((row + 1) * count) - 1] = 0;
      std::ranges::transform(std::span(from + (row * around.size), around.size),
                             reinterpret_cast<std::uint8_t*>(to + (row * count)),
                             [flip](std::uint8_t byte) { return byte ^ flip; });
    }
    return quads;
  }
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t line = begin; line < end; ++line) {
      const std::int64_t first = line % count * quad_size;
      interleave(from + (((line / count * around.size) + first) * around.inner), around.size - first, around.inner,
                 flip, to + (line * around.inner));
    }
  };
  parallel_for(around.outer * count, around.inner, std::cref(work));
  return quads;
}

// The zero point of what `as_quads` makes of `values`, as int32.
Tensor moved_zero_point(const Tensor* zero_point, const Tensor& values, ElementType type) {
  const std::int32_t to_other_type = type == int8 ? -128 : 128;
  const std::int32_t shift = values.element_type() == type ? 0 : to_other_type;
  if (!zero_point) return Tensor::scalar(shift);
  Tensor moved = zero_point->as(int32);
  for (std::int32_t& zero : moved.writable<std::int32_t>()) zero += shift;
  return moved;
}

Tensor quads_of_ones(const Invocation& call, Extents extents) {
  Tensor ones = call.scratch(int8, std::move(extents));
  std::ranges::fill(ones.writable<std::int8_t>(), 1);
  return as_quads(call, ones, 1, int8);
}

// Sums the int8 in the quads, in as many equal parts as the result has elements.
Tensor sums_of_parts(const Invocation& call, const Tensor& quads, Extents extents) {
  Tensor sums = call.scratch(uint32, std::move(extents));
  const auto* part = reinterpret_cast<const std::int8_t*>(quads.bytes().data());
  const std::int64_t length = quads.size() / sums.size() * quad_size;
  for (Word& sum : sums.writable<Word>()) {
    sum = std::accumulate(part, part + length, Word{0});
    part += length;
  }
  return sums;
}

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
  const Tensor quads = as_quads(call, values, values.rank() - 2, uint8);
  const Tensor zero_point = aligned(moved_zero_point(call.optional_input(b.zero_point), values, uint8), 0);
  const Tensor ones = quads_of_ones(call, {1, depth});
  Tensor sums = call.scratch(uint32, with_axis_of_one(values.extents(), 2));
  MatrixProduct(ones.extents(), quads, false, Factors::quads)(ones, sums);
  map_elements<Word, Word, Word>(
      sums, [depth](Word sum, Word zero) { return sum - (static_cast<Word>(depth) * zero); }, sums, zero_point);
  return {MatrixProduct(left, quads, false, Factors::quads), zero_point, sums};
}

struct Filters {
  Convolver convolve;
  Tensor quads;
  Tensor zero_point;
  Tensor centered_sums;  // of each filter
  // For each group a filter of ones, which sums the input under each window. None if every zero point is zero.
  std::optional<Convolver> sum_windows;
  Tensor ones;
};

Filters filters_of(const Invocation& call, const WindowAttributes& window, std::int64_t groups, const Extents& input,
                   QuantizedOperand w) {
  const Tensor& values = call.input(w.values);
  const std::int64_t count = values.extents().front();
  const Tensor quads = as_quads(call, values, 1, int8);
  Filters filters{.convolve = Convolver(window, groups, input, quads.extents()),
                  .quads = quads,
                  .zero_point = call.scratch(int32, {count}),
                  .centered_sums = sums_of_parts(call, quads, {count})};
  broadcast_into(filters.zero_point, aligned(moved_zero_point(call.optional_input(w.zero_point), values, int8), 0));
  const std::span<const Word> zeros = filters.zero_point.values<Word>();
  if (std::ranges::count(zeros, 0U) == count) return filters;

  const std::span<Word> sums = filters.centered_sums.writable<Word>();
  for (std::int64_t i = 0; i < count; ++i) sums[i] -= static_cast<Word>(values.size() / count) * zeros[i];
  Extents one_for_each_group = values.extents();
  one_for_each_group.front() = groups;
  filters.ones = quads_of_ones(call, std::move(one_for_each_group));
  filters.sum_windows.emplace(window, groups, input, filters.ones.extents());
  return filters;
}

}  // namespace

Tensor matrix_sums(Invocation& call, const Tensor& a, const Tensor* a_zero_point, QuantizedOperand b,
                   bool transposes_b) {
  Extents extents = call.output_extents();
  if (call.input(b.values).rank() == 1) extents.push_back(1);
  if (a.rank() == 1) extents.insert(extents.end() - 1, 1);
  Tensor sums = call.scratch(int32, std::move(extents));
  if (sums.size() == 0) return sums;

  const Tensor left = as_quads(call, a, a.rank() - 1, int8);
  const auto right =
      call.prepared({b.values, b.zero_point}, [&] { return right_matrices(call, left.extents(), b, transposes_b); });
  right->multiply(left, sums);
  map_elements<Word, Word, Word, Word, Word, Word>(
      sums,
      [](Word sum, Word q, Word sum_of_a, Word p, Word sum_of_b) { return sum - (q * sum_of_a) - (p * sum_of_b); },
      sums, right->zero_point, sums_of_parts(call, left, with_axis_of_one(left.extents(), 1)),
      aligned(moved_zero_point(a_zero_point, a, int8), 1), right->centered_sums);
  return sums;
}

Tensor convolution_sums(Invocation& call, const WindowAttributes& window, std::int64_t groups, QuantizedOperand x,
                        QuantizedOperand w, const Tensor* bias) {
  Tensor sums = call.scratch(int32, call.output_extents());
  if (sums.size() == 0) return sums;
  const Tensor& input = call.input(x.values);
  const auto filters =
      call.prepared({w.values, w.zero_point}, [&] { return filters_of(call, window, groups, input.extents(), w); });
  const AroundAxis channels(input.extents(), 1);
  const Tensor quads =
      as_quads(call, input.reshaped({channels.outer * groups, channels.size / groups, channels.inner}), 1, uint8);
  const Word zero = moved_zero_point(call.optional_input(x.zero_point), input, uint8).values<Word>().front();

  Tensor offsets = call.scratch(int32, filters->centered_sums.extents());
  map_elements<Word, Word, Word>(
      offsets, [zero](Word addend, Word sum_of_w) { return addend - (zero * sum_of_w); },
      bias ? *bias : Tensor::scalar(0), filters->centered_sums);
  const Word padding = zero * in_each_byte;
  filters->convolve({.input = quads, .weights = filters->quads, .bias = &offsets, .padding = padding}, sums,
                    call.buffers());
  if (!filters->sum_windows) return sums;

  const AroundAxis outputs(sums.extents(), 1);
  Tensor window_sums = call.scratch(int32, {outputs.outer, groups, 1, outputs.inner});
  (*filters->sum_windows)({.input = quads, .weights = filters->ones, .padding = padding}, window_sums, call.buffers());
  Tensor by_group = sums.reshaped({outputs.outer, groups, outputs.size / groups, outputs.inner});
  map_elements<Word, Word, Word, Word>(
      by_group, [](Word sum, Word zero_of_w, Word sum_of_x) { return sum - (zero_of_w * sum_of_x); }, by_group,
      filters->zero_point.reshaped({groups, outputs.size / groups, 1}), window_sums);
  return sums;
}

}  // namespace nir
