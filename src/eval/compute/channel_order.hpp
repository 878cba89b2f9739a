#pragma once

#include <nir/tensor.hpp>

#include "src/eval/compute/buffer_pool.hpp"

// Images of rank 2 or more, with their channels second as in ONNX's operators (NCHW), or last (NHWC).
namespace nir {

Extents with_channels_last(Extents extents);

// These move the elements, unless both orders are the same.
Tensor channels_to_last(const Tensor& image, BufferPool& buffers);
Tensor channels_to_second(const Tensor& image, BufferPool& buffers);

}  // namespace nir
