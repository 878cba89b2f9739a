#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <nir/tensor.hpp>

#include "nir/fault.hpp"

// The arithmetic of indexing, slicing, splitting and joining tensors.
namespace nir {

// An index in [-size, size), counted from the front. Rejects any other.
inline std::int64_t resolve_index(std::int64_t index, std::int64_t size) {
  require(index >= -size && index < size, Fault::value, "index {} is out of range for a dimension of size {}", index,
          size);
  return index < 0 ? index + size : index;
}
std::vector<std::int64_t> resolve_indices(const Tensor& indices, std::int64_t size);

struct Span {
  Dim start;
  Dim length;
};

// What Slice's `start:end:step` takes of a dimension. The start means nothing if the length is zero.
Span slice_span(const Dim& size, const Dim& start, const Dim& end, std::int64_t step);
// The axes from `start` up to `end`, both clamped to the rank, as Shape takes them.
template <class List>
List axes_between(const List& dims, std::int64_t start, std::optional<std::int64_t> end) {
  const auto rank = static_cast<std::int64_t>(dims.size());
  const Span span = slice_span(rank, start, end.value_or(rank), 1);
  const std::int64_t length = span.length.number().value_or(0);
  const auto first = dims.begin() + (length == 0 ? 0 : span.start.number().value_or(0));
  return List(first, first + length);
}

// The dimensions of two tensors joined along an axis. Rejects them if they differ elsewhere.
Dims joined_dims(Dims first, const Dims& second, std::size_t axis);
// Rejects a list of sizes of which one is negative. `name` is for the message.
void expect_sizes(const Dims& sizes, std::string_view name);
// Rejects the lengths of parts unless they may add up to the whole.
void expect_partition(const Dims& lengths, const Dim& whole);

}  // namespace nir
