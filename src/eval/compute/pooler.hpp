#pragma once

#include <cstdint>
#include <vector>

#include <nir/tensor.hpp>

#include "nir/shapes/window.hpp"

namespace nir {

// A pool over each channel, planned once for an input of given dimensions. It pools each axis in turn.
// The results have the window's outputs for each channel, and are not empty.
class Pooler {
 public:
  Pooler(const WindowAttributes& attributes, const Extents& input, bool has_channels_last = false);

  const Window& window() const { return window_; }

  // Of float32 or float64.
  void sum(const Tensor& input, Tensor& result) const;
  // Of floats, where a NaN wins, or of 8-bit integers.
  void maximum(const Tensor& input, Tensor& result) const;
  // Where in the flat input each maximum lies: the first of equal ones, or -1 if the window holds only padding.
  void position_of_maximum(const Tensor& input, Tensor& result) const;

 private:
  // Consecutive results of a line whose windows hold as many taps that are no padding.
  struct Segment {
    std::int64_t from;  // the first tap of the first result
    std::int64_t to;
    std::int64_t length;
    std::int64_t step;  // from one result's taps to the next one's
    std::int64_t taps;
    std::int64_t tap_step;
  };
  // One axis's turn, over a channel seen as lines that start with that axis.
  struct Pass {
    std::int64_t lines;
    std::int64_t input_size;   // of one line
    std::int64_t output_size;  // of one line
    std::vector<Segment> segments;
  };

  static Pass pass_along(const WindowAxis& axis, std::int64_t lines, std::int64_t inner);
  template <int widest, class Join, class T>
  static void run(const Join& join, const Pass& pass, const T* from, T* to);
  template <class Join>
  void pool(const Join& join, const Tensor& input, Tensor& result) const;

  Window window_;
  // A plane is one channel, or a whole image with its channels last. That is pooled in slices that stay in the cache,
  // one for each output of the first axis.
  std::int64_t planes_ = 0;
  std::vector<Pass> first_passes_;  // one for each slice of a plane
  std::vector<Pass> passes_;        // of the other axes
  std::int64_t largest_slice_ = 0;
};

}  // namespace nir
