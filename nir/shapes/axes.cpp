#include "nir/shapes/axes.hpp"

#include <algorithm>
#include <numeric>

#include "nir/fault.hpp"

namespace nir {

std::size_t resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  require(axis >= -count && axis < count, Fault::attribute, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

std::vector<std::size_t> resolve_axes(std::span<const std::int64_t> axes, std::size_t rank) {
  std::vector<std::size_t> resolved;
  for (const std::int64_t axis : axes) {
    const std::size_t position = resolve_axis(axis, rank);
    require(!std::ranges::contains(resolved, position), Fault::attribute, "axis {} is given twice", position);
    resolved.push_back(position);
  }
  return resolved;
}

std::vector<std::size_t> axes_or_first(const std::vector<std::int64_t>& axes, std::size_t count, std::size_t rank) {
  if (!axes.empty()) return resolve_axes(axes, rank);
  require(count <= rank, Fault::shape, "{} axes are given for a tensor of rank {}", count, rank);
  std::vector<std::size_t> first(count);
  std::ranges::iota(first, 0);
  return first;
}

std::vector<bool> mark_axes(std::span<const std::int64_t> axes, std::size_t rank, bool empty_means_none) {
  std::vector<bool> marked(rank, axes.empty() && !empty_means_none);
  for (const std::int64_t axis : axes) marked[resolve_axis(axis, rank)] = true;
  return marked;
}

}  // namespace nir
