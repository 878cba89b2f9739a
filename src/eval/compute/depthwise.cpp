#include "src/eval/compute/depthwise.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>

#include "src/vectors/vector.hpp"

namespace nir {
namespace {

// So many sums hide the latency of a multiply-add, and share the load of a weight.
constexpr int rows_together = 7;

template <int lanes>
void finish(const Depthwise<float>& job, Vector<float, lanes> sums, std::int64_t /*column*/, std::int64_t at) {
  if (job.addend) sums += load_vector<lanes>(job.addend + at);
  store_vector(job.clamp ? map_lanes<lanes>(*job.clamp, sums) : sums, job.result + at);
}

template <int lanes>
void finish(const Depthwise<std::uint32_t>& job, Vector<float, lanes> sums, std::int64_t column, std::int64_t at) {
  auto words = Vector<std::uint32_t, lanes>(convert_vector<std::int32_t, lanes>(sums));
  if (job.bias) words += load_vector<lanes>(job.bias + column);
  store_vector(words, job.result + at);
}

// Past the last row, that one is computed again.
template <std::size_t Bytes, bool is_one_channel, class Sum>
void convolve_rows(const Depthwise<Sum>& job, std::int64_t first) {
  const auto row = [&](int i) { return std::min(first + i, std::ssize(job.row_starts) - 1); };
  std::array<const float*, rows_together> sources;
#pragma GCC unroll 8
  for (int i = 0; i < rows_together; ++i) sources[i] = job.source + job.row_starts[row(i)];
  for_each_vector<lanes_of<float, Bytes>>(job.length, [&]<int lanes>(std::int64_t column) {
    const auto load = [&](const float* from) {
      if constexpr (is_one_channel) {
        return *from;
      } else {
        return load_vector<lanes>(from + column);
      }
    };
    Vector<float, lanes> start{};
    if constexpr (std::same_as<Sum, float>) {
      if (job.bias) start += load(job.bias);
    }
    std::array<Vector<float, lanes>, rows_together> sums;
#pragma GCC unroll 8
    for (int i = 0; i < rows_together; ++i) sums[i] = start;
    const float* weights = job.weights;
    for (const std::int64_t tap : job.tap_starts) {
      const auto weight = load(weights);
#pragma GCC unroll 8
      for (int i = 0; i < rows_together; ++i) sums[i] += weight * load_vector<lanes>(sources[i] + tap + column);
      weights += is_one_channel ? 1 : job.length;
    }
#pragma GCC unroll 8
    for (int i = 0; i < rows_together; ++i) finish<lanes>(job, sums[i], column, (row(i) * job.length) + column);
  });
}

}  // namespace

template <class Sum>
[[gnu::flatten]] void convolve_depthwise(const Depthwise<Sum>& job) {
  with_widest_vectors([&]<std::size_t Bytes> {
    const Depthwise<Sum> own = job;  // which the compiler can see that no store changes
    for (std::int64_t first = 0; first < std::ssize(own.row_starts); first += rows_together) {
      own.is_one_channel ? convolve_rows<Bytes, true>(own, first) : convolve_rows<Bytes, false>(own, first);
    }
  });
}

template void convolve_depthwise(const Depthwise<float>&);
template void convolve_depthwise(const Depthwise<std::uint32_t>&);

}  // namespace nir
