#include "src/verify/network/vector_products.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <variant>
#include <vector>

#include "src/verify/network/ball_product.hpp"
#include "src/verify/network/blocks.hpp"
#include "src/verify/network/compensated.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/widest.hpp"
#include "src/verify/resources/threads.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t tile_lanes = max_block_lanes;

/// Multiply-adds that justify one more thread.
constexpr double work_per_thread = 4e6;

std::size_t tiles_in_plane(const ConvolutionMap& map) {
  return ((map.height.output * map.width.output) + tile_lanes - 1) / tile_lanes;
}

/// Some positions of one group of a convolution, with their windows side by side (im2col).
class Tile {
 public:
  explicit Tile(const ConvolutionMap& map)
      : map_(map),
        depth_(map.input_channels / map.groups),
        channels_(map.output_channels / map.groups),
        plane_(map.height.output * map.width.output),
        taps_(map.height.kernel * map.width.kernel),
        counting_(std::max(depth_ * taps_.size(), channels_)) {
    std::ranges::iota(counting_, 0);
  }

  void select(std::size_t index) {
    slice_ = index / tiles_in_plane(map_);
    first_ = index % tiles_in_plane(map_) * tile_lanes;
    count_ = std::min(tile_lanes, plane_ - first_);
    lanes_ = vectors_for(count_) * lane_count;
    for (Tap& tap : taps_) tap.fill(padding);
    for (std::size_t lane = 0; lane < count_; ++lane) {
      for_each_tap(map_.height, (first_ + lane) / map_.width.output, [&](std::size_t tap_y, std::size_t y) {
        for_each_tap(map_.width, (first_ + lane) % map_.width.output, [&](std::size_t tap_x, std::size_t x) {
          taps_[(tap_y * map_.width.kernel) + tap_x][lane] = (y * map_.width.input) + x;
        });
      });
    }
  }

  /// Returns whether any of it is other than zero.
  bool gather(const double* from, Blocks<Lanes>& windows) const {
    const std::size_t input_plane = map_.height.input * map_.width.input;
    windows.resize(depth_ * taps_.size() * max_block_width);
    auto* const first = reinterpret_cast<double*>(windows.data());
    double* to = first;
    for (std::size_t channel = 0; channel < depth_; ++channel) {
      const double* plane = from + (((slice_ * depth_) + channel) * input_plane);
      for (const Tap& tap : taps_) {
        for (std::size_t lane = 0; lane < lanes_; ++lane) *to++ = tap[lane] == padding ? 0 : plane[tap[lane]];
      }
    }
    return std::any_of(first, to, [](double value) { return value != 0; });
  }

  void load(const double* from, Blocks<Lanes>& sums) const {
    sums.assign(channels_ * max_block_width, Lanes{});
    for (std::size_t row = 0; row < channels_; ++row) {
      std::copy_n(from + start_of(row), count_, reinterpret_cast<double*>(sums.data()) + (row * lanes_));
    }
  }

  void store(const Blocks<Lanes>& sums, double* to) const {
    for (std::size_t row = 0; row < channels_; ++row) {
      std::copy_n(reinterpret_cast<const double*>(sums.data()) + (row * lanes_), count_, to + start_of(row));
    }
  }

  GatheredGemm<double> gemm(const double* weights, const Blocks<Lanes>& windows, Blocks<Lanes>& sums) const {
    const std::size_t length = depth_ * taps_.size();
    return {.weights = weights + (slice_ % map_.groups * channels_ * length),
            .row_length = length,
            .lanes = lanes_,
            .from = reinterpret_cast<const double*>(windows.data()),
            .sources = {counting_.data(), length},
            .columns = counting_.data(),
            .to = reinterpret_cast<double*>(sums.data()),
            .targets = {counting_.data(), channels_},
            .rows = counting_.data()};
  }

 private:
  /// For each lane, a position in a plane of the input.
  using Tap = std::array<std::size_t, tile_lanes>;
  static constexpr std::size_t padding = SIZE_MAX;

  std::size_t start_of(std::size_t row) const { return (((slice_ * channels_) + row) * plane_) + first_; }

  const ConvolutionMap& map_;
  std::size_t depth_;
  std::size_t channels_;
  std::size_t plane_;
  std::vector<Tap> taps_;
  std::vector<Neuron> counting_;
  std::size_t slice_ = 0;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::size_t lanes_ = 0;
};

struct Workspace {
  Tile tile;
  std::array<Blocks<Lanes>, 2> windows;
  std::array<Blocks<Lanes>, 2> sums;
};

double work_of(const ConvolutionMap& map) {
  return static_cast<double>(map.weights.size()) *
         static_cast<double>(map.batch * map.height.output * map.width.output);
}

void for_each_tile(const ConvolutionMap& map, std::size_t threads, auto&& action) {
  threads = static_cast<std::size_t>(std::min(static_cast<double>(threads), 1 + (work_of(map) / work_per_thread)));
  std::vector workspaces(threads, Workspace{.tile = Tile(map)});
  share_among_threads(map.batch * map.groups * tiles_in_plane(map), threads,
                      [&](std::size_t index, std::size_t thread) {
                        workspaces[thread].tile.select(index);
                        action(workspaces[thread]);
                      });
}

void convolve(const ConvolutionMap& map, const double* weights, const double* from, double* to, std::size_t threads) {
  for_each_tile(map, threads, [&](Workspace& own) {
    if (!own.tile.gather(from, own.windows[0])) return;
    own.tile.load(to, own.sums[0]);
    in_blocks(own.tile.gemm(weights, own.windows[0], own.sums[0]), [](const auto& part) { multiply(part); });
    own.tile.store(own.sums[0], to);
  });
}

}  // namespace

void add_product(const LinearMap& map, std::span<const double> from, std::span<double> to, std::size_t threads) {
  if (const auto* convolution = std::get_if<ConvolutionMap>(&map)) {
    convolve(*convolution, convolution->weights.data(), from.data(), to.data(), threads);
    return;
  }
  std::vector<double> unused(to.size());
  add_ball_product(map, {from.data(), from.data(), to.data(), unused.data()});
}

void add_magnitudes(const LinearMap& map, std::span<const double> from, std::span<double> to, std::size_t threads) {
  if (const auto* convolution = std::get_if<ConvolutionMap>(&map)) {
    std::vector<double> magnitudes = convolution->weights;
    for (double& weight : magnitudes) weight = std::abs(weight);
    convolve(*convolution, magnitudes.data(), from.data(), to.data(), threads);
    return;
  }
  std::vector<double> unused(to.size());
  add_ball_product(map, {from.data(), from.data(), unused.data(), to.data()});
}

void add_product(const LinearMap& map, const CompensatedProduct& product, std::size_t threads) {
  const auto* convolution = std::get_if<ConvolutionMap>(&map);
  if (convolution == nullptr) {
    with_widest_vectors(line_bytes, [&, rows = row_count(map)]<std::size_t> {
      for (std::size_t row = 0; row < rows; ++row) {
        double sum = product.sums[row];
        double correction = product.corrections[row];
        for_each_entry(map, row, [&](std::size_t column, double weight) {
          add_compensated(sum, correction, weight, product.from_high[column], product.from_low[column]);
        });
        product.sums[row] = sum;
        product.corrections[row] = correction;
      }
    });
    return;
  }
  for_each_tile(*convolution, threads, [&](Workspace& own) {
    own.tile.gather(product.from_high, own.windows[0]);
    own.tile.gather(product.from_low, own.windows[1]);
    own.tile.load(product.sums, own.sums[0]);
    own.tile.load(product.corrections, own.sums[1]);
    in_blocks(own.tile.gemm(convolution->weights.data(), own.windows[0], own.sums[0]), [&](const auto& part) {
      multiply_compensated(part, reinterpret_cast<const double*>(own.windows[1].data()),
                           reinterpret_cast<double*>(own.sums[1].data()));
    });
    own.tile.store(own.sums[0], product.sums);
    own.tile.store(own.sums[1], product.corrections);
  });
}

double work_of(const LinearMap& map) {
  if (const auto* convolution = std::get_if<ConvolutionMap>(&map)) return work_of(*convolution);
  const auto* sparse = std::get_if<SparseMap>(&map);
  return static_cast<double>(sparse == nullptr ? std::get<DenseMap>(map).weights.size() : sparse->entries.size());
}

}  // namespace nir::verifier
