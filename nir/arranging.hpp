#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "nir/inference.hpp"

// What the rules and kernels that cut, join and index tensors share. `name` is the operand's, for messages.
namespace nir {

// The elements of an operand that must be a list, as `Inference::contents` gives them.
std::optional<Dims> list_operand(Inference& node, std::size_t input, std::string_view name);
// Each does nothing if the operand is omitted, or its shape is unknown.
void expect_rank(const Inference& node, std::size_t input, std::size_t rank, std::string_view name);
void expect_one_element(const Inference& node, std::size_t input, std::string_view name);
// Rejects a list of sizes of which one is negative.
void expect_sizes(const Dims& sizes, std::string_view name);

// The axes that an optional operand names, or else the first `count`; nothing if they are not known yet.
std::optional<std::vector<std::size_t>> named_axes(Inference& node, std::size_t input, std::size_t count);
// These axes counted from the front or, if there are none, the first `count`.
std::vector<std::size_t> axes_or_first(const std::vector<std::int64_t>& axes, std::size_t count, std::size_t rank);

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
// Rejects the lengths of parts unless they may add up to the whole.
void expect_partition(const Dims& lengths, const Dim& whole);

}  // namespace nir
