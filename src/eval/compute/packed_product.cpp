#include "src/eval/compute/packed_product.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/vectors/vector.hpp"

namespace nir {
namespace {

constexpr int most_lanes = 16;

template <int lanes>
using Floats = Vector<float, lanes>;
template <int lanes>
using Words = Vector<std::int32_t, lanes>;

// With more rows on the left, it pays to unpack each weight once for all of them.
constexpr std::int64_t most_direct_rows = 12;

int integer_at(const std::uint8_t* bytes, std::int64_t index, std::int64_t bits) {
  return (bytes[index * bits / 8] >> (index * bits % 8)) & ((1 << bits) - 1);
}

// The scales and zero points of one row at a time, with room to load a whole vector at any block.
template <class T>
struct RowBlocks {
  std::vector<T> scales;
  std::vector<T> zero_points;

  explicit RowBlocks(const PackedMatrix& b)
      : scales(b.blocks + most_lanes), zero_points(b.blocks + most_lanes, static_cast<T>(1 << (b.bits - 1))) {}

  void read(const PackedMatrix& b, std::int64_t row) {
    std::copy_n(static_cast<const T*>(b.scales) + (row * b.blocks), b.blocks, scales.begin());
    if (b.real_zero_points) {
      std::copy_n(static_cast<const T*>(b.real_zero_points) + (row * b.blocks), b.blocks, zero_points.begin());
    } else if (b.zero_points) {
      for (std::int64_t block = 0; block < b.blocks; ++block) {
        zero_points[block] = static_cast<T>(integer_at(b.zero_points, (row * b.zero_point_stride) + block, b.bits));
      }
    }
  }
};

template <int bits, class T>
void unpack_bytes(const std::uint8_t* __restrict bytes, std::int64_t count, T* __restrict weights) {
  constexpr int per_byte = 8 / bits;
  for (std::int64_t i = 0; i < count; ++i) {
    for (int part = 0; part < per_byte; ++part) {
      weights[(i * per_byte) + part] = static_cast<T>((bytes[i] >> (part * bits)) & ((1 << bits) - 1));
    }
  }
}

// `weights` has room for all of the row's bytes.
template <class T>
void unpack_row(const PackedMatrix& b, std::int64_t row, const RowBlocks<T>& blocks, T* weights) {
  const std::uint8_t* const bytes = b.integers + (row * b.row_bytes);
  if (b.bits == 2) unpack_bytes<2>(bytes, b.row_bytes, weights);
  if (b.bits == 4) unpack_bytes<4>(bytes, b.row_bytes, weights);
  if (b.bits == 8) unpack_bytes<8>(bytes, b.row_bytes, weights);
  const std::int64_t run = b.block_of ? 1 : b.block_size;
  for (std::int64_t first = 0, index = 0; first < b.depth; first += run, ++index) {
    const std::int64_t block = b.block_of ? b.block_of[first] : index;
    std::transform(weights + first, weights + std::min(first + run, b.depth), weights + first,
                   [zero = blocks.zero_points[block], scale = blocks.scales[block]](T integer) {
                     return (integer - zero) * scale;
                   });
  }
}

// The transpose of the result is the weights times the transpose of `a`, so the weights need no transposing.
template <class T>
void multiply_in_tiles(const Tensor& a, const PackedMatrix& b, Tensor& result) {
  constexpr std::int64_t tile_rows = 48;
  const std::int64_t count = a.size() / b.depth;
  const std::int64_t stride = b.row_bytes * 8 / b.bits;
  const Tensor columns = transposed_matrices(a.reshaped({count, b.depth}));
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    RowBlocks<T> blocks(b);
    std::vector<T> tile(std::min(tile_rows, end - begin) * stride);
    std::vector<T> sums(std::min(tile_rows, end - begin) * count);
    T* const out = result.writable<T>().data();
    for (std::int64_t first = begin; first < end; first += tile_rows) {
      const std::int64_t rows = std::min(tile_rows, end - first);
      for (std::int64_t row = 0; row < rows; ++row) {
        blocks.read(b, first + row);
        vectorised_on<T>([&] { unpack_row(b, first + row, blocks, tile.data() + (row * stride)); });
      }
      combine_rows<T>({.rows = rows,
                       .depth = b.depth,
                       .columns = count,
                       .weights = tile.data(),
                       .weight_row_stride = stride,
                       .source = columns.values<T>().data(),
                       .result = sums.data()});
      for (std::int64_t i = 0; i < count; ++i) {
        for (std::int64_t row = 0; row < rows; ++row) out[(i * b.rows) + first + row] = sums[(row * count) + i];
      }
    }
  };
  parallel_for(b.rows, b.depth + cost_of_multiply_adds(a.size()), std::cref(work));
}

// Each of the first `count` numbers, repeated to fill its share of the lanes.
template <int lanes, int count>
Floats<lanes> spread(const float* numbers) {
  return [all = load_vector<lanes>(numbers)]<int... lane>(std::integer_sequence<int, lane...>) {
    return __builtin_shufflevector(all, all, (lane * count / lanes)...);
  }(std::make_integer_sequence<int, lanes>());
}

// Each lane has a word of integers, and `a` has a vector for each place in a word. An integer is converted where it
// lies, and scaled down by the multiply-add that subtracts its zero point, which is exact.
template <int lanes, int bits>
[[gnu::always_inline]] inline Floats<lanes> word_products(Words<lanes> words, Floats<lanes> zero_points,
                                                          const float* a) {
  constexpr int per_half = 16 / bits;
  const std::array halves{words, words >> 16};
  std::array<Floats<lanes>, 2> sums{};
#pragma GCC unroll 16
  for (int place = 0; place < 2 * per_half; ++place) {
    const int shift = place % per_half * bits;
    const auto shifted = convert_vector<float, lanes>(halves[place / per_half] & (((1 << bits) - 1) << shift));
    const auto weights = (shifted * (1.0F / static_cast<float>(1 << shift))) - zero_points;
    const auto products = weights * load_vector<lanes>(a + (std::ptrdiff_t{place} * lanes));
    sums[place / per_half] = shift == 0 ? products : sums[place / per_half] + products;
  }
  return sums[0] + sums[1];
}

// One vector of words covers `count` blocks, or else a block is 2^`log_steps` vectors long.
template <int lanes, int bits, int count>
float dot_in_vectors(const std::uint8_t* bytes, std::int64_t size, const RowBlocks<float>& blocks, int log_steps,
                     const float* a) {
  constexpr std::int64_t vector_bytes = sizeof(Words<lanes>);
  const float* const scales = blocks.scales.data();
  const float* const zero_points = blocks.zero_points.data();
  Floats<lanes> sums{};
  const auto add = [&](std::int64_t step, Words<lanes> words) {
    const std::int64_t block = (step >> log_steps) * count;
    sums += word_products<lanes, bits>(words, spread<lanes, count>(zero_points + block),
                                       a + (step * (vector_bytes * 8 / bits))) *
            spread<lanes, count>(scales + block);
  };
  const std::int64_t steps = size / vector_bytes;
  for (std::int64_t step = 0; step < steps; ++step) {
    Words<lanes> words;
    std::memcpy(&words, bytes + (step * vector_bytes), vector_bytes);
    add(step, words);
  }
  if (size % vector_bytes != 0) {
    Words<lanes> words{};
    std::memcpy(&words, bytes + (steps * vector_bytes), size % vector_bytes);
    add(steps, words);
  }
  float sum = 0;
  for (int lane = 0; lane < lanes; ++lane) sum += sums[lane];
  return sum;
}

template <std::size_t Bytes, int bits, int count>
float dot(const std::uint8_t* bytes, std::int64_t size, const RowBlocks<float>& blocks, int log_steps, const float* a) {
  float sum = 0;
  compiled_for<Bytes>(
      [&] { sum = dot_in_vectors<lanes_of<float, Bytes>, bits, count>(bytes, size, blocks, log_steps, a); });
  return sum;
}

using Dot = decltype(&dot<built_vector_bytes, 4, 1>);

// Null if the blocks do not line up with the vectors.
template <std::size_t Bytes>
Dot dot_for(const PackedMatrix& b) {
  const bool is_regular = b.blocks == 1 || std::has_single_bit(static_cast<std::uint64_t>(b.block_size));
  if (!is_regular || b.block_of || b.bits == 2 || std::endian::native != std::endian::little) return nullptr;
  const std::int64_t count = b.blocks == 1 ? 1 : std::int64_t{Bytes} / (b.block_size * b.bits / 8);
  if (count <= 1) return b.bits == 4 ? dot<Bytes, 4, 1> : dot<Bytes, 8, 1>;
  if (count == 2) return b.bits == 4 ? dot<Bytes, 4, 2> : dot<Bytes, 8, 2>;
  if (count == 4) return b.bits == 4 ? dot<Bytes, 4, 4> : dot<Bytes, 8, 4>;
  return nullptr;
}

void multiply_directly(const Tensor& a, const PackedMatrix& b, Dot dot_product, Tensor& result) {
  const std::int64_t count = a.size() / b.depth;
  const auto lanes = static_cast<std::int64_t>(widest_vector_bytes() / sizeof(float));
  const std::int64_t per_word = 32 / b.bits;
  const std::int64_t per_step = per_word * lanes;
  const std::int64_t size = ((b.depth * b.bits) + 7) / 8;
  const std::int64_t stride = (b.depth + per_step - 1) / per_step * per_step;
  // The elements of `a`, in the order in which the lanes meet them.
  Tensor ordered = Tensor::zeros(ElementType::float32, {count, stride});
  float* const left = ordered.writable<float>().data();
  const float* from = a.values<float>().data();
  for (float* to = left; to < left + (count * stride); to += stride, from += b.depth) {
    for (std::int64_t word = 0; word * per_word < b.depth; ++word) {
      float* const lane = to + (word / lanes * per_step) + (word % lanes);
      const std::int64_t places = std::min(per_word, b.depth - (word * per_word));
      for (std::int64_t place = 0; place < places; ++place) lane[place * lanes] = from[(word * per_word) + place];
    }
  }
  const auto steps_in_block = static_cast<std::uint64_t>(std::max<std::int64_t>(b.block_size / per_step, 1));
  const int log_steps = b.blocks == 1 ? 62 : std::countr_zero(steps_in_block);
  float* const out = result.writable<float>().data();
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    RowBlocks<float> blocks(b);
    for (std::int64_t row = begin; row < end; ++row) {
      blocks.read(b, row);
      for (std::int64_t i = 0; i < count; ++i) {
        out[(i * b.rows) + row] =
            dot_product(b.integers + (row * b.row_bytes), size, blocks, log_steps, left + (i * stride));
      }
    }
  };
  parallel_for(b.rows, cost_of_multiply_adds(a.size()), std::cref(work));
}

}  // namespace

void multiply_packed(const Tensor& a, const PackedMatrix& b, Tensor& result) {
  if (result.size() == 0) return;
  Dot dot_product = nullptr;
  with_widest_bytes([&]<std::size_t Bytes> { dot_product = dot_for<Bytes>(b); });
  if (dot_product && a.element_type() == ElementType::float32 && a.size() / b.depth <= most_direct_rows) {
    multiply_directly(a, b, dot_product, result);
  } else {
    dispatch_floats(a.element_type(), [&]<class T>() { multiply_in_tiles<T>(a, b, result); });
  }
}

}  // namespace nir
