#pragma once

#include <cstdint>
#include <vector>

#include "nir/shapes/window.hpp"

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

// How a convolution reads its input. Every size and position counts the pixels of one channel.
//
// A band of the padded input is copied into a few dense grids, one for each phase of the strides. What a tap reads for
// all of the band's outputs is then one stretch of one grid. Unlike a matrix of patches (im2col), the grids are no
// larger than the input.
struct Bands {
  struct Band {
    std::int64_t first_output;
    std::int64_t outputs;
    std::int64_t columns;    // from its first output to its last, in a grid
    std::vector<Run> reads;  // in the order of the image
    std::vector<IndexRange> padding;
  };

  // What decides the size of a band.
  struct Load {
    // So many are in the cache together.
    std::int64_t channels;
    std::int64_t filters;
    // Each band reads all the weights, which is worth it only for so many outputs.
    std::int64_t least_columns = 192;
  };

  Bands() = default;
  // For a window with outputs.
  Bands(Window window, const Load& load);

  // Copies what is no padding into each channel's grids, from an image that has one channel after the other.
  template <class T>
  void sample_planes(const Band& band, const T* image, std::int64_t channels, T* grids) const;

  // Where each term of a sum over so many channels starts to read, in the order of the weights.
  std::vector<std::int64_t> term_starts(std::int64_t channels, std::int64_t channel_pitch,
                                        std::int64_t pixel_pitch) const;

  std::int64_t input_size = 0;
  std::int64_t output_size = 0;
  bool is_pointwise = true;  // so that the input can serve as it is
  std::int64_t step = 1;     // between the elements of a run, in the image
  std::int64_t grids_size = 0;
  std::vector<Band> bands;
  std::vector<std::int64_t> tap_starts;  // in the order of the weights
  std::vector<Run> writes;               // where the first band's outputs lie: its columns are the image of these runs
};

}  // namespace nir
