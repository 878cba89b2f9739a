#include "nir/shapes/slices.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

// Exporters write "to the end" as a huge bound: the end of a 32 or 64 bit integer or, from TensorFlow, this.
constexpr std::int64_t open_end = 1'000'000'000;

// A slice's bound counted from the front, and not yet clamped.
Dim from_front(const Dim& bound, const Dim& size) {
  if (const auto number = bound.number(); number && !size.is_number()) {
    if (*number >= open_end) return size;
    if (*number <= -open_end) return -1;
  }
  if (certainly_less(bound, 0)) return bound + size;
  return certainly_at_most(0, bound) ? bound : Dim();
}

// Unlike `ceil_div`, this cannot overflow on numbers.
Dim steps_within(const Dim& distance, std::int64_t step) {
  if (const auto number = distance.number()) return *number <= 0 ? 0 : ((*number - 1) / step) + 1;
  return ceil_div(max(distance, 0), step);
}

}  // namespace

void expect_sizes(const Dims& sizes, std::string_view name) {
  if (std::ranges::any_of(sizes, [](const Dim& size) { return certainly_less(size, 0); })) {
    reject(Fault::shape, "{} must not be negative, but is {}", name, to_string(sizes));
  }
}

std::vector<std::int64_t> resolve_indices(const Tensor& indices, std::int64_t size) {
  std::vector<std::int64_t> positions = indices.to_integers();
  for (std::int64_t& position : positions) position = resolve_index(position, size);
  return positions;
}

Span slice_span(const Dim& size, const Dim& start, const Dim& end, std::int64_t step) {
  require(step != 0, Fault::value, "a step must not be 0");
  const Dim from = from_front(start, size);
  const Dim to = from_front(end, size);
  if (step > 0) {
    const Dim first = max(from, 0);
    const Dim limit = to.is_number() ? max(to, 0) : to;
    return {first, steps_within(min(limit, size) - first, step)};
  }
  const Dim last = size - 1;
  const Dim first = certainly_equal(from, last) ? last : min(max(from, 0), last);
  return {first, steps_within(first - max(to, -1), -std::max(step, -std::numeric_limits<std::int64_t>::max()))};
}

Dims joined_dims(Dims first, const Dims& second, std::size_t axis) {
  bool fits = first.size() == second.size();
  for (std::size_t i = 0; fits && i < first.size(); ++i) fits = i == axis || agree(first[i], second[i]);
  if (!fits) {
    reject(Fault::shape, "tensors joined along axis {} must agree in their other dimensions: {} and {}", axis,
           to_string(first), to_string(second));
  }
  for (std::size_t i = 0; i < first.size(); ++i) {
    first[i] = i == axis ? first[i] + second[i] : agree(first[i], second[i]).value_or(Dim());
  }
  return first;
}

void expect_partition(const Dims& lengths, const Dim& whole) {
  expect_sizes(lengths, "split");
  const Dim total = std::accumulate(lengths.begin(), lengths.end(), Dim(0));
  const bool overflows = !total.is_number() && to_extents(lengths);
  if (overflows || certainly_different(total, whole)) {
    reject(Fault::shape, "the parts {} do not add up to the dimension {}", to_string(lengths), whole);
  }
}

}  // namespace nir
