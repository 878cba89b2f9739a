#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <nir/tensor.hpp>

#include "src/eval/compute/bands.hpp"
#include "src/eval/compute/buffer_pool.hpp"
#include "src/eval/compute/row_combination.hpp"

namespace nir {

// Sets each channel of a convolution's result to its bias, which is zero if null.
void fill_with_bias(Tensor& result, const Tensor* bias);

// A convolution, planned once for operands of given dimensions. It is a `RowCombination` of the stretches of `Bands`,
// which overlap, with the weights as they are.
class Convolver {
 public:
  Convolver(const WindowAttributes& attributes, std::int64_t groups, const Extents& input, const Extents& weights);

  // The tensors have the result's type: float32 or float64.
  struct Operands {
    const Tensor& input;
    const Tensor& weights;
    const Tensor* bias = nullptr;
    const Tensor* addend = nullptr;  // of the result's dimensions
    std::optional<Clamp> clamp;
  };

  void operator()(const Operands& operands, Tensor& result, BufferPool& buffers) const;

 private:
  template <class T>
  void convolve(const Operands& operands, T* result, BufferPool& buffers) const;
  template <class T>
  void convolve_band(const Bands::Band& band, RowCombination<T> job, T* grids, T* sums) const;

  std::int64_t images_;
  std::int64_t groups_;
  std::int64_t channels_;  // of one group
  std::int64_t filters_;   // of one group
  Bands bands_;
  std::vector<std::int64_t> term_starts_;  // in the order of the weights
  std::vector<std::int64_t> row_starts_;   // of the outputs, if a group has one filter
};

}  // namespace nir
