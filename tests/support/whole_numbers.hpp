#pragma once

#include <random>
#include <utility>

#include <nir/tensor.hpp>

namespace nir::test {

// The same numbers in every run.
inline std::mt19937 seeded(unsigned seed) { return std::mt19937(seed); }

// Random float32 from -4 to 4, whose sums of products are exact in any order.
inline Tensor whole_numbers(Extents extents, std::mt19937& random) {
  Tensor tensor = Tensor::uninitialized(ElementType::float32, std::move(extents));
  for (float& value : tensor.writable<float>()) value = static_cast<float>(random() % 9) - 4;
  return tensor;
}

}  // namespace nir::test
