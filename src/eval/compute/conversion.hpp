#pragma once

#include <nir/tensor.hpp>

#include "src/eval/compute/buffer_pool.hpp"

namespace nir {

// `tensor.as(type)`, but vectorised for what networks convert in bulk: 16-bit floats, masks, pixels and integer sums.
Tensor converted(const Tensor& tensor, ElementType type, BufferPool& buffers);

}  // namespace nir
