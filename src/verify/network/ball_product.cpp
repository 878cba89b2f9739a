#include "src/verify/network/ball_product.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <variant>
#include <vector>

#include "src/verify/network/entries.hpp"

namespace nir::verifier {
namespace {

void add_row(std::span<const double> weights, const BallProduct& product, std::size_t row) {
  Lanes centres{};
  Lanes radii{};
  std::size_t column = 0;
  for (; column + lane_count <= weights.size(); column += lane_count) {
    centres += load(&weights[column]) * load(product.from_centre + column);
    radii += magnitude(load(&weights[column])) * load(product.from_radius + column);
  }
  double centre = sum_of(centres);
  double radius = sum_of(radii);
  for (; column < weights.size(); ++column) {
    centre += weights[column] * product.from_centre[column];
    radius += std::abs(weights[column]) * product.from_radius[column];
  }
  product.to_centre[row] += centre;
  product.to_radius[row] += radius;
}

void add_rows(const DenseMap& map, std::span<const Neuron> rows, const BallProduct& product) {
  for (const Neuron row : rows) add_row(std::span(map.weights).subspan(row * map.columns, map.columns), product, row);
}

void add_entries(const auto& map, std::span<const Neuron> rows, const BallProduct& product) {
  for (const Neuron row : rows) {
    double centre = 0;
    double radius = 0;
    for_each_entry(map, row, [&](std::size_t column, double weight) {
      centre += weight * product.from_centre[column];
      radius += std::abs(weight) * product.from_radius[column];
    });
    product.to_centre[row] += centre;
    product.to_radius[row] += radius;
  }
}

void add_rows(const SparseMap& map, std::span<const Neuron> rows, const BallProduct& product) {
  add_entries(map, rows, product);
}

/// What the kernels of one group meet at one position, laid out as each of them is.
class Window {
 public:
  explicit Window(const ConvolutionMap& map)
      : map_(&map),
        depth_(map.input_channels / map.groups),
        centre_(depth_ * map.height.kernel * map.width.kernel),
        radius_(centre_.size()) {}

  void gather(std::size_t slice, std::size_t position, const BallProduct& product) {
    const std::size_t plane = map_->height.input * map_->width.input;
    const std::size_t taps = map_->height.kernel * map_->width.kernel;
    std::ranges::fill(centre_, 0);
    std::ranges::fill(radius_, 0);
    for_each_tap(map_->height, position / map_->width.output, [&](std::size_t tap_y, std::size_t y) {
      for_each_tap(map_->width, position % map_->width.output, [&](std::size_t tap_x, std::size_t x) {
        const std::size_t tap = (tap_y * map_->width.kernel) + tap_x;
        const std::size_t column = (slice * depth_ * plane) + (y * map_->width.input) + x;
        for (std::size_t channel = 0; channel < depth_; ++channel) {
          centre_[(channel * taps) + tap] = product.from_centre[column + (channel * plane)];
          radius_[(channel * taps) + tap] = product.from_radius[column + (channel * plane)];
        }
      });
    });
  }

  void add(std::size_t channel, std::size_t row, BallProduct product) const {
    product.from_centre = centre_.data();
    product.from_radius = radius_.data();
    add_row(std::span(map_->weights).subspan(channel * centre_.size(), centre_.size()), product, row);
  }

 private:
  const ConvolutionMap* map_;
  std::size_t depth_;
  std::vector<double> centre_;
  std::vector<double> radius_;
};

void add_rows(const ConvolutionMap& map, std::span<const Neuron> rows, const BallProduct& product) {
  const std::size_t plane = map.height.output * map.width.output;
  const std::size_t slices = map.batch * map.groups;
  // A window is worth gathering if several rows share it.
  if (rows.size() <= slices * plane) {
    add_entries(map, rows, product);
    return;
  }
  const std::size_t channels = map.output_channels / map.groups;
  std::vector<bool> wanted(slices * channels * plane, rows.size() == slices * channels * plane);
  if (rows.size() < wanted.size()) {
    for (const Neuron row : rows) wanted[row] = true;
  }
  Window window(map);
  for (std::size_t slice = 0; slice < slices; ++slice) {
    const std::size_t first_channel = slice % map.groups * channels;
    for (std::size_t position = 0; position < plane; ++position) {
      window.gather(slice, position, product);
      for (std::size_t channel = 0; channel < channels; ++channel) {
        const std::size_t row = (((slice * channels) + channel) * plane) + position;
        if (wanted[row]) window.add(first_channel + channel, row, product);
      }
    }
  }
}

}  // namespace

void add_ball_product(const LinearMap& map, std::span<const Neuron> rows, const BallProduct& product) {
  std::visit([&](const auto& kind) { add_rows(kind, rows, product); }, map);
}

void add_ball_product(const LinearMap& map, const BallProduct& product) {
  std::vector<Neuron> rows(row_count(map));
  std::ranges::iota(rows, 0);
  add_ball_product(map, rows, product);
}

void add_magnitudes(const LinearMap& map, std::span<const double> from, std::span<double> to) {
  std::vector<double> unused(to.size());
  add_ball_product(
      map,
      {.from_centre = from.data(), .from_radius = from.data(), .to_centre = unused.data(), .to_radius = to.data()});
}

}  // namespace nir::verifier
