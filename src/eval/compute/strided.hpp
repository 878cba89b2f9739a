#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <nir/tensor.hpp>

// Copies between tensors of one element type, whatever it is. Copied strings point into the source.
namespace nir {

// Where a box lies in a tensor: its first element, and the distance between neighbours along each axis.
// Both count elements. A stride may be negative or, in a source, zero.
struct Layout {
  Extents strides;
  std::int64_t offset = 0;
};

// A whole tensor of these dimensions.
Layout row_major(const Extents& extents);

// The copy of one box, planned once. The box must lie within both tensors.
class StridedCopy {
 public:
  struct Axis {
    std::int64_t size;
    std::int64_t from;
    std::int64_t to;
  };

  StridedCopy(const Extents& box, const Layout& from, const Layout& to);
  // Into a target that has just the box's elements.
  StridedCopy(const Extents& box, const Layout& from) : StridedCopy(box, from, row_major(box)) {}
  // Axis `i` of the target is axis `permutation[i]` of a source of these dimensions.
  static StridedCopy transposing(const Extents& extents, std::span<const std::size_t> permutation);

  // Whether it reads all of a source of this size, and writes it in the same order.
  bool is_contiguous(std::int64_t source_size) const;
  // The source may be the target, if the two boxes do not overlap.
  void operator()(const Tensor& source, Tensor& target) const;

 private:
  std::vector<Axis> axes_;  // merged where they can be; at least two, or none for an empty box
  std::int64_t from_offset_;
  std::int64_t to_offset_;
};

// Axis `i` of the result is axis `permutation[i]` of the tensor.
Tensor transposed(const Tensor& tensor, std::span<const std::size_t> permutation);

// A tensor seen as [outer, size, inner] around one of its axes.
struct AroundAxis {
  AroundAxis(const Extents& extents, std::size_t axis);

  std::int64_t outer;
  std::int64_t size;
  std::int64_t inner;
};

// Copies `count` slices along an axis, from the position `from` to the position `to`. The other dimensions are equal.
void copy_slices(const Tensor& source, std::int64_t from, Tensor& target, std::int64_t to, std::size_t axis,
                 std::int64_t count);

// These copy all of `part` to or from `whole`, starting at a position along the axis. They return where it ends.
std::int64_t append_slices(const Tensor& part, std::size_t axis, Tensor& whole, std::int64_t position);
std::int64_t extract_slices(const Tensor& whole, std::size_t axis, std::int64_t position, Tensor& part);

// Fills the target with the source's slices along an axis at these positions, which are in range.
void take_slices(const Tensor& source, std::size_t axis, std::span<const std::int64_t> positions, Tensor& target);

// Sets every element to the first of `value`, or to zero.
void fill_with(Tensor& target, const Tensor& value);
void fill_with_zeros(Tensor& target);

}  // namespace nir
