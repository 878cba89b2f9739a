#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <nir/tensor.hpp>

#include "src/eval/compute/bands.hpp"
#include "src/eval/compute/buffer_pool.hpp"
#include "src/eval/compute/row_combination.hpp"

namespace nir {

// A convolution whose result has its channels last, with its weights packed for an input of given dimensions.
//
// Its vectors run along the filters, so they are full however small the image is. Each sum runs in the order of a
// `Convolver`, and has the same bits.
class ChannelsLastConvolver {
 public:
  // The weights are float32, or quads of int8. They and the result are not empty, and `input` has its channels second,
  // wherever they are in memory. Those of a depthwise convolution must be last.
  ChannelsLastConvolver(const WindowAttributes& attributes, std::int64_t groups, const Extents& input,
                        bool reads_channels_last, const Tensor& weights);

  static bool is_depthwise(std::int64_t groups, const Extents& weights) {
    return groups > 1 && weights[0] == groups && weights[1] == 1;
  }

  // Of the 32-bit elements that each thread needs.
  Extents grid_extents() const { return {bands_.grids_size, std::max(channels_, pixel_pitch_)}; }

  struct Floats {
    const Tensor& input;
    const Tensor* bias = nullptr;
    const Tensor* addend = nullptr;  // laid out as the result
    std::optional<Clamp> clamp;
  };
  void operator()(const Floats& operands, Tensor& result, BufferPool& buffers) const;

  struct Integers {
    // Quads of uint8. For float32 weights, which must be depthwise and whole, it is int8 or uint8.
    const Tensor& input;
    const Tensor* bias = nullptr;
    // What surrounds the input. Only for float32 weights is it taken off each element.
    std::int32_t zero_point = 0;
    // Any thread may call it, with the sums of some whole pixels, which it may overwrite, and the first one's index.
    std::function<void(std::int64_t, std::span<std::uint32_t>)> finish;
  };
  void operator()(const Integers& operands, BufferPool& buffers) const;

 private:
  template <class From, class T>
  const T* source_for(const Bands::Band& band, const From* image, T padding, T* grids) const;
  template <class T, class Sum>
  void convolve_band(const Bands::Band& band, const T* source, const RowCombination<Sum>& ends) const;
  template <class From, class T>
  void for_each_band(const Tensor& input, T padding, BufferPool& buffers, const auto& convolve) const;

  std::int64_t images_;
  std::int64_t groups_;
  std::int64_t channels_;  // of all groups
  std::int64_t filters_;   // of all groups
  bool reads_channels_last_;
  bool is_depthwise_;
  Bands bands_;
  Tensor weights_;
  // In the grids, or in the input if it serves as it is.
  std::int64_t pixel_pitch_ = 1;
  std::int64_t channel_pitch_ = 1;
  std::vector<std::int64_t> pixel_starts_;  // of the first band's outputs
  std::vector<std::int64_t> term_starts_;   // of a sum, in the order of the weights
};

}  // namespace nir
