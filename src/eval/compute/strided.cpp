#include "src/eval/compute/strided.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/vectors/vector.hpp"

namespace nir {
namespace {

using Axis = StridedCopy::Axis;

// Below this many elements, asking for threads costs more than the copy.
constexpr std::int64_t small_copy = 1 << 15;
// This many cache lines stay in the first-level cache while a plane is walked across them.
constexpr std::int64_t band_width = 64;

template <class T>
void copy_row(const T* from, T* to, Axis row) {
  if (row.to != 1) {
    for (std::int64_t i = 0; i < row.size; ++i) to[i * row.to] = from[i * row.from];
  } else if (row.from == 1) {
    std::copy_n(from, row.size, to);
  } else if (row.from == 0) {
    std::fill_n(to, row.size, *from);
  } else {
    for (std::int64_t i = 0; i < row.size; ++i) to[i] = from[i * row.from];
  }
}

// The lanes of two vectors in turn, from the lane `first` of each.
template <int first, class Values, int... lane>
Values interleaved(Values a, Values b, std::integer_sequence<int, lane...>) {
  return __builtin_shufflevector(a, b, first + (lane / 2) + (lane % 2 * sizeof...(lane))...);
}

// In registers: interleaving the upper rows with the lower ones, once for each bit of `size`, transposes a square.
template <int size, class T>
void transpose_square(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride) {
  std::array<Vector<T, size>, size> rows;
#pragma GCC unroll 16
  for (int i = 0; i < size; ++i) rows[i] = load_vector<size>(from + (i * from_stride));
#pragma GCC unroll 4
  for (int bit = 1; bit < size; bit *= 2) {
    const auto before = rows;
#pragma GCC unroll 16
    for (int i = 0; i < size; i += 2) {
      constexpr auto lanes = std::make_integer_sequence<int, size>();
      rows[i] = interleaved<0>(before[i / 2], before[(i + size) / 2], lanes);
      rows[i + 1] = interleaved<size / 2>(before[i / 2], before[(i + size) / 2], lanes);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < size; ++i) store_vector(rows[i], to + (i * to_stride));
}

// The last square of a row or a column moves back to end with the plane.
template <int size, class T>
void transpose_plane(const T* from, T* to, Axis rows, Axis row) {
  for (std::int64_t top = 0; top < rows.size; top += size) {
    for (std::int64_t left = 0; left < row.size; left += size) {
      const std::int64_t i = std::min(top, rows.size - size);
      const std::int64_t j = std::min(left, row.size - size);
      transpose_square<size>(from + i + (j * row.from), row.from, to + (i * rows.to) + j, rows.to);
    }
  }
}

template <class T>
void copy_plane(const T* from, T* to, Axis rows, Axis row) {
  if constexpr (sizeof(T) <= sizeof(float)) {
    const auto most = static_cast<std::int64_t>(std::min(widest_vector_bytes() / sizeof(T), 16UZ));
    if (rows.from == 1 && row.to == 1 && std::min(rows.size, row.size) >= most) {
      return with_widest_vectors(
          [&]<std::size_t Bytes> { transpose_plane<std::min(lanes_of<T, Bytes>, 16)>(from, to, rows, row); });
    }
  }
  const bool is_contiguous = row.to == 1 && (row.from == 1 || row.from == 0);
  const std::int64_t band = is_contiguous ? row.size : band_width;
  for (std::int64_t first = 0; first < row.size; first += band) {
    const Axis part{std::min(band, row.size - first), row.from, row.to};
    for (std::int64_t i = 0; i < rows.size; ++i) {
      copy_row(from + (i * rows.from) + (first * row.from), to + (i * rows.to) + (first * row.to), part);
    }
  }
}

// Recurses once for each axis, of which there are at most a few more than `limits::rank`.
template <class T>
void copy_box(const T* from, T* to, std::span<const Axis> axes) {
  if (axes.size() == 2) return copy_plane(from, to, axes[0], axes[1]);
  const Axis outer = axes.front();
  for (std::int64_t i = 0; i < outer.size; ++i) copy_box(from + (i * outer.from), to + (i * outer.to), axes.subspan(1));
}

void copy_axes(const Tensor& source, std::int64_t from, Tensor& target, std::int64_t to, std::span<const Axis> axes) {
  dispatch_width(source.element_type(), [&]<class T>() {
    copy_box(source.values<T>().data() + from, target.writable<T>().data() + to, axes);
  });
}

// Drops the axes of size 1, and joins neighbours that are contiguous on both sides.
std::vector<Axis> merged_axes(const Extents& box, const Layout& from, const Layout& to) {
  std::vector<Axis> axes;
  axes.reserve(box.size() + 2);
  for (std::size_t i = 0; i < box.size(); ++i) {
    const Axis axis{box[i], from.strides[i], to.strides[i]};
    if (axis.size == 1) continue;
    if (!axes.empty() && axes.back().from == axis.from * axis.size && axes.back().to == axis.to * axis.size) {
      axes.back() = {axes.back().size * axis.size, axis.from, axis.to};
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

// Such a plane is copied faster column by column.
bool has_short_rows(const Axis& rows, const Axis& row) { return row.size <= 4 && rows.size > row.size; }

// Arranges the last two axes so that the innermost loop is long, and both sides use whole cache lines.
void choose_plane(std::vector<Axis>& axes) {
  const auto last = axes.end() - 1;
  const auto contiguous = std::find_if(axes.begin(), last, [](const Axis& axis) { return axis.from == 1; });
  if (contiguous != last) std::rotate(contiguous, contiguous + 1, last);
  if (has_short_rows(*(last - 1), *last)) std::iter_swap(last, last - 1);
}

}  // namespace

Layout row_major(const Extents& extents) {
  Layout layout{Extents(extents.size())};
  std::int64_t stride = 1;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    layout.strides[axis] = stride;
    stride *= extents[axis];
  }
  return layout;
}

StridedCopy::StridedCopy(const Extents& box, const Layout& from, const Layout& to)
    : from_offset_(from.offset), to_offset_(to.offset) {
  if (std::ranges::contains(box, 0)) return;
  axes_ = merged_axes(box, from, to);
  while (axes_.size() < 2) axes_.insert(axes_.begin(), {1, 0, 0});
  choose_plane(axes_);
}

StridedCopy StridedCopy::transposing(const Extents& extents, std::span<const std::size_t> permutation) {
  const Layout source = row_major(extents);
  Extents box;
  Layout from;
  for (const std::size_t axis : permutation) {
    box.push_back(extents[axis]);
    from.strides.push_back(source.strides[axis]);
  }
  return {box, from};
}

bool StridedCopy::is_contiguous(std::int64_t source_size) const {
  if (axes_.size() != 2 || axes_.front().size != 1) return false;
  const Axis& row = axes_.back();
  return row.size == source_size && (row.size == 1 || (row.from == 1 && row.to == 1));
}

void StridedCopy::operator()(const Tensor& source, Tensor& target) const {
  if (axes_.empty()) return;
  if (target.size() < small_copy) {
    copy_axes(source, from_offset_, target, to_offset_, axes_);
    return;
  }
  const Axis outer = axes_.front();
  std::int64_t cost = 1;
  for (const Axis& axis : std::span(axes_).subspan(1)) cost *= axis.size;
  // The rows of a single plane are shared out in bands, which leaves squares to transpose.
  const std::int64_t band = axes_.size() == 2 && axes_.back().from != 1 ? band_width : 1;
  parallel_for((outer.size + band - 1) / band, cost * std::min(band, outer.size),
               [&](std::int64_t first, std::int64_t last) {
                 const std::int64_t begin = first * band;
                 std::vector<Axis> part = axes_;
                 part.front().size = std::min(last * band, outer.size) - begin;
                 copy_axes(source, from_offset_ + (begin * outer.from), target, to_offset_ + (begin * outer.to), part);
               });
}

Tensor transposed(const Tensor& tensor, std::span<const std::size_t> permutation) {
  if (std::ranges::is_sorted(permutation)) return tensor;
  Extents extents;
  for (const std::size_t axis : permutation) extents.push_back(tensor.extents()[axis]);
  Tensor result = Tensor::uninitialized(tensor.element_type(), std::move(extents));
  StridedCopy::transposing(tensor.extents(), permutation)(tensor, result);
  return result;
}

AroundAxis::AroundAxis(const Extents& extents, std::size_t axis)
    : outer(element_count(std::span(extents).first(axis))),
      size(extents[axis]),
      inner(element_count(std::span(extents).subspan(axis + 1))) {}

void copy_slices(const Tensor& source, std::int64_t from, Tensor& target, std::int64_t to, std::size_t axis,
                 std::int64_t count) {
  if (count == 0 || source.size() == 0) return;
  const AroundAxis around(source.extents(), axis);
  if (around.outer * count * around.inner >= small_copy) {
    const Layout into{{target.extents()[axis] * around.inner, 1}, to * around.inner};
    StridedCopy({around.outer, count * around.inner}, {{around.size * around.inner, 1}, from * around.inner}, into)(
        source, target);
    return;
  }
  std::array axes{Axis{around.outer, around.size * around.inner, target.extents()[axis] * around.inner},
                  Axis{count * around.inner, 1, 1}};
  if (has_short_rows(axes[0], axes[1])) std::swap(axes[0], axes[1]);
  copy_axes(source, from * around.inner, target, to * around.inner, axes);
}

std::int64_t append_slices(const Tensor& part, std::size_t axis, Tensor& whole, std::int64_t position) {
  copy_slices(part, 0, whole, position, axis, part.extents()[axis]);
  return position + part.extents()[axis];
}

std::int64_t extract_slices(const Tensor& whole, std::size_t axis, std::int64_t position, Tensor& part) {
  copy_slices(whole, position, part, 0, axis, part.extents()[axis]);
  return position + part.extents()[axis];
}

void take_slices(const Tensor& source, std::size_t axis, std::span<const std::int64_t> positions, Tensor& target) {
  if (target.size() == 0) return;
  const AroundAxis around(source.extents(), axis);
  dispatch_width(source.element_type(), [&]<class T>() {
    const T* from = source.values<T>().data();
    T* to = target.writable<T>().data();
    const std::int64_t inner = around.inner;
    for (std::int64_t block = 0; block < around.outer; ++block, from += around.size * inner) {
      if (inner == 1) {
        for (const std::int64_t position : positions) *to++ = from[position];
      } else {
        for (const std::int64_t position : positions) to = std::copy_n(from + (position * inner), inner, to);
      }
    }
  });
}

void fill_with(Tensor& target, const Tensor& value) {
  dispatch_width(target.element_type(),
                 [&]<class T>() { std::ranges::fill(target.writable<T>(), value.values<T>()[0]); });
}

void fill_with_zeros(Tensor& target) { std::ranges::fill(target.writable_bytes(), std::byte{}); }

}  // namespace nir
