#include "src/tflite/sparse.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <vector>

#include <tflite_generated.h>

#include "src/dialect/formulas.hpp"

namespace nir::tflite {
namespace {

void expect_sound(bool holds, std::string_view part) {
  if (!holds) throw Error(Failure::invalid, "bad-tensor", fmt::format("it is sparse, and its {} do not fit", part));
}

// The elements are the leaves of a tree, which has a level for each axis and then one for each axis of a block.
struct Level {
  std::int64_t size;
  std::int64_t stride;  // in the dense tensor
  const stored::DimensionMetadata* stored;
};

std::vector<Level> levels_of(dialect::File& file, const stored::SparsityParameters& layout, const Extents& extents) {
  const Extents order(std::from_range, file.list(layout.traversal_order()));
  const Extents blocked(std::from_range, file.list(layout.block_map()));
  const auto& described = file.list(layout.dim_metadata());
  const std::size_t rank = extents.size();
  expect_sound(blocked.size() <= rank && order.size() == rank + blocked.size() && order.size() == described.size(),
               "counts of dimensions");
  const Extents axes = dialect::all_axes(std::ssize(order));
  expect_sound(std::ranges::is_permutation(order | std::views::take(rank), axes | std::views::take(rank)) &&
                   std::ranges::equal(order | std::views::drop(rank), axes | std::views::drop(rank)) &&
                   std::ranges::adjacent_find(blocked, std::greater_equal()) == blocked.end(),
               "orders of dimensions");

  std::vector<Level> by_axis(rank);
  for (std::int64_t stride = 1; const std::size_t axis : std::views::iota(0UZ, rank) | std::views::reverse) {
    by_axis[axis] = {.size = extents[axis], .stride = stride};
    stride *= extents[axis];
  }
  for (const std::int64_t axis : blocked) {
    const std::int64_t size = described.Get(by_axis.size())->dense_size();
    expect_sound(axis >= 0 && std::cmp_less(axis, rank) && size > 0 && extents[axis] % size == 0, "blocks");
    by_axis.push_back({.size = size, .stride = by_axis[axis].stride});
    by_axis[axis].size /= size;
    by_axis[axis].stride *= size;
  }
  std::vector<Level> levels;
  for (const std::int64_t axis : order) {
    const stored::DimensionMetadata* own = described.Get(levels.size());
    levels.emplace_back(by_axis[axis]).stored = own;
  }
  return levels;
}

Extents numbers_in(dialect::File& file, stored::SparseIndexVector kind, const void* list) {
  const auto read = [&]<class List>() {
    return Extents(std::from_range, file.list(static_cast<const List*>(list)->values()));
  };
  if (list == nullptr) return {};
  if (kind == stored::SparseIndexVector::Int32Vector) return read.operator()<stored::Int32Vector>();
  if (kind == stored::SparseIndexVector::Uint16Vector) return read.operator()<stored::Uint16Vector>();
  return kind == stored::SparseIndexVector::Uint8Vector ? read.operator()<stored::Uint8Vector>() : Extents();
}

// Where the children of these nodes begin in the dense tensor.
Extents children_of(dialect::File& file, const Extents& parents, const Level& level) {
  const stored::DimensionMetadata& from = *level.stored;
  Extents children;
  if (from.format() == stored::DimensionType::DENSE) {
    expect_sound(from.dense_size() == level.size, "dense sizes");
    file.charge(parents.size() * level.size);
    for (const std::int64_t parent : parents) {
      for (std::int64_t i = 0; i < level.size; ++i) children.push_back(parent + (i * level.stride));
    }
    return children;
  }
  const Extents ends = numbers_in(file, from.array_segments_type(), from.array_segments());
  const Extents indices = numbers_in(file, from.array_indices_type(), from.array_indices());
  expect_sound(from.format() == stored::DimensionType::SPARSE_CSR && ends.size() == parents.size() + 1 &&
                   ends.front() == 0 && std::ranges::is_sorted(ends) && ends.back() == std::ssize(indices),
               "segments");
  for (std::size_t i = 0; i < parents.size(); ++i) {
    for (std::int64_t least = 0; const std::int64_t index : std::span(indices).first(ends[i + 1]).subspan(ends[i])) {
      expect_sound(index >= least && index < level.size, "indices");
      children.push_back(parents[i] + (index * level.stride));
      least = index + 1;
    }
  }
  return children;
}

}  // namespace

Tensor densified(dialect::File& file, const stored::SparsityParameters& layout, const Type& type,
                 std::span<const std::byte> elements) {
  expect_sound(type.element != ElementType::boolean && certainly_less(0, type.size()), "type and shape");
  file.charge(type);
  Extents places{0};
  for (const Level& level : levels_of(file, layout, *type.extents())) places = children_of(file, places, level);
  const std::size_t width = byte_width(type.element);
  expect_sound(elements.size() == places.size() * width, "elements");
  Tensor dense = Tensor::zeros(type.element, *type.extents());
  const std::span<std::byte> bytes = dense.writable_bytes();
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::ranges::copy(elements.subspan(i * width, width), bytes.subspan(places[i] * width).begin());
  }
  return dense;
}

}  // namespace nir::tflite
