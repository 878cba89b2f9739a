#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Axes as attributes and operands name them, where a negative one counts from the back.
namespace nir {

// An axis in [-rank, rank), counted from the front. Rejects any other.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);
// The same for several, in their order. Also rejects one that repeats.
std::vector<std::size_t> resolve_axes(std::span<const std::int64_t> axes, std::size_t rank);
// These axes counted from the front or, if there are none, the first `count`.
std::vector<std::size_t> axes_or_first(const std::vector<std::int64_t>& axes, std::size_t count, std::size_t rank);
// For each of `rank` axes, whether it is listed. An empty list means all of them, unless `empty_means_none`.
std::vector<bool> mark_axes(std::span<const std::int64_t> axes, std::size_t rank, bool empty_means_none = false);

}  // namespace nir
