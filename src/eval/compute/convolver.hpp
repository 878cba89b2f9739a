#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <nir/tensor.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/compute/buffer_pool.hpp"
#include "src/eval/compute/row_combination.hpp"

namespace nir {

// Elements that are consecutive in a grid, and evenly spaced in the image that the grid samples.
struct Run {
  std::int64_t in_grid;
  std::int64_t in_image;
  std::int64_t length;
};

// With one grid for each tap of the window, which holds what that tap reads for each output: the runs that are no
// padding. In the image, their elements are the last axis's stride apart.
std::vector<Run> runs_of_taps(const Window& window);

// Sets each channel of a convolution's result to its bias, which is zero if null.
void fill_with_bias(Tensor& result, const Tensor* bias);

// A convolution, planned once for operands of given dimensions.
//
// A band of the padded input is copied into a few dense grids, one for each phase of the strides. What a tap reads for
// all of the band's outputs is then one stretch of one grid, so the convolution is a `RowCombination` of stretches that
// overlap. Unlike a matrix of patches (im2col), the grids are no larger than the input.
class Convolver {
 public:
  Convolver(const WindowAttributes& attributes, std::int64_t groups, const Extents& input, const Extents& weights);

  // The tensors have the result's type: float32 or float64, or 32-bit integers for a product of `Factors::quads`.
  struct Operands {
    const Tensor& input;
    const Tensor& weights;
    const Tensor* bias = nullptr;
    std::uint32_t padding = 0;  // the quad that surrounds the input
    std::optional<Clamp> clamp;
  };

  void operator()(const Operands& operands, Tensor& result, BufferPool& buffers) const;

 private:
  struct Band {
    std::int64_t first_output;  // within a channel of the result
    std::int64_t columns;       // from its first output to its last, in a grid
    std::vector<Run> reads;
  };

  void plan_bands(const Window& window);
  template <class T>
  void convolve(const Operands& operands, T* result, BufferPool& buffers) const;
  template <class T>
  void convolve_band(const Band& band, RowCombination<T> job, T* grids, T* sums) const;

  std::int64_t images_;
  std::int64_t groups_;
  std::int64_t channels_;         // of one group
  std::int64_t filters_;          // of one group
  std::int64_t input_size_ = 0;   // of one channel
  std::int64_t output_size_ = 0;  // of one channel
  std::int64_t step_ = 1;
  std::int64_t grids_size_ = 0;  // of one channel
  std::vector<Band> bands_;      // none if the input serves as it is
  std::vector<std::int64_t> tap_starts_;
  std::vector<Run> writes_;  // where a band's outputs lie among its columns; none if they are all of them
};

}  // namespace nir
