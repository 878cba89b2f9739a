#include "src/eval/compute/channel_order.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "src/eval/compute/strided.hpp"

namespace nir {
namespace {

// Each image is a matrix of so many rows.
Tensor transposed_images(const Tensor& images, std::int64_t rows, Extents extents, BufferPool& buffers) {
  const std::int64_t count = extents.front();
  if (images.size() == 0 || rows == 1 || images.size() == count * rows) return images.reshaped(std::move(extents));
  Tensor result = buffers.take(images.element_type(), std::move(extents));
  constexpr std::array<std::size_t, 3> swapped{0, 2, 1};
  StridedCopy::transposing({count, rows, images.size() / count / rows}, swapped)(images, result);
  return result;
}

}  // namespace

Extents with_channels_last(Extents extents) {
  std::rotate(extents.begin() + 1, extents.begin() + 2, extents.end());
  return extents;
}

Tensor channels_to_last(const Tensor& image, BufferPool& buffers) {
  return transposed_images(image, image.extents()[1], with_channels_last(image.extents()), buffers);
}

Tensor channels_to_second(const Tensor& image, BufferPool& buffers) {
  Extents extents = image.extents();
  std::rotate(extents.begin() + 1, extents.end() - 1, extents.end());
  const std::int64_t pixels = element_count(std::span(extents).subspan(2));
  return transposed_images(image, pixels, std::move(extents), buffers);
}

}  // namespace nir
