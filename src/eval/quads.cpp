#include "src/eval/quads.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/strided.hpp"

namespace nir {
namespace {

using enum ElementType;
using Word = std::uint32_t;

constexpr std::int64_t quad_size = 4;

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

// Rows of bytes, each padded with zeros to whole quads.
void copy_rows(const std::uint8_t* from, std::int64_t rows, std::int64_t length, std::uint8_t flip, Word* to) {
  const std::int64_t count = quads_for(length);
  for (std::int64_t row = 0; row < rows; ++row) {
    to[((row + 1) * count) - 1] = 0;
    std::transform(from + (row * length), from + ((row + 1) * length),
                   reinterpret_cast<std::uint8_t*>(to + (row * count)),
                   [flip](std::uint8_t byte) { return byte ^ flip; });
  }
}

}  // namespace

Tensor as_quads(const Invocation& call, const Tensor& bytes, std::size_t axis, ElementType type) {
  require(bytes.element_type() == int8 || bytes.element_type() == uint8, Fault::unsupported,
          "nir cannot compute this operator on {}", bytes.element_type());
  Extents extents = bytes.extents();
  const std::int64_t count = extents[axis] = quads_for(extents[axis]);
  if (bytes.size() == 0) return call.scratch(uint32, std::move(extents));
  const AroundAxis around(bytes.extents(), axis);
  const std::uint8_t flip = bytes.element_type() == type ? 0 : 0x80;
  const bool is_one_row = around.inner == 1 && around.size % quad_size == 0;
  if (is_one_row && flip == 0) {
    return Tensor::view(uint32, std::move(extents), bytes.bytes(), std::make_shared<const Tensor>(bytes));
  }
  Tensor quads = call.scratch(uint32, std::move(extents));
  const std::uint8_t* const from = bytes.values<std::uint8_t>().data();
  Word* const to = quads.writable<Word>().data();
  if (around.inner == 1) {
    const std::int64_t rows = is_one_row ? 1 : around.outer;
    vectorised([&] { copy_rows(from, rows, bytes.size() / rows, flip, to); });
    return quads;
  }
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    vectorised([&] {
      for (std::int64_t line = begin; line < end; ++line) {
        const std::int64_t first = line % count * quad_size;
        interleave(from + (((line / count * around.size) + first) * around.inner), around.size - first, around.inner,
                   flip, to + (line * around.inner));
      }
    });
  };
  parallel_for(around.outer * count, around.inner, std::cref(work));
  return quads;
}

Tensor quads_of_ones(const Invocation& call, Extents extents) {
  Tensor ones = call.scratch(uint8, std::move(extents));
  std::ranges::fill(ones.writable<std::uint8_t>(), 1);
  return as_quads(call, ones, 1, uint8);
}

Tensor moved_zero_point(const Tensor* zero_point, const Tensor& values, ElementType type) {
  const std::int32_t to_other_type = type == int8 ? -128 : 128;
  const std::int32_t shift = values.element_type() == type ? 0 : to_other_type;
  if (!zero_point) return Tensor::scalar(shift);
  Tensor moved = zero_point->as(int32);
  for (std::int32_t& zero : moved.writable<std::int32_t>()) zero += shift;
  return moved;
}

Tensor sums_of_parts(const Invocation& call, const Tensor& quads, ElementType type, Extents extents) {
  Tensor sums = call.scratch(uint32, std::move(extents));
  const std::int64_t length = quads.size() / sums.size() * quad_size;
  dispatch<std::int8_t, std::uint8_t>(type, [&]<class T>() {
    const auto* part = reinterpret_cast<const T*>(quads.bytes().data());
    for (Word& sum : sums.writable<Word>()) {
      vectorised([&] { sum = std::accumulate(part, part + length, Word{0}); });
      part += length;
    }
  });
  return sums;
}

}  // namespace nir
