#include "src/verify/network/ball_product.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <ranges>
#include <variant>
#include <vector>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/widest.hpp"

namespace nir::verifier {
namespace {

template <std::size_t Bytes>
void add_row(std::span<const double> weights, const BallProduct& product, std::size_t row) {
  using Vector = VectorOf<double, Bytes>;
  using Bits = VectorOf<std::int64_t, Bytes>;
  constexpr std::size_t step = Bytes / sizeof(double);
  Vector centres{};
  Vector radii{};
  std::size_t column = 0;
  for (; column + step <= weights.size(); column += step) {
    Vector weight;
    Vector centre;
    Vector radius;
    std::memcpy(&weight, &weights[column], Bytes);
    std::memcpy(&centre, product.from_centre + column, Bytes);
    std::memcpy(&radius, product.from_radius + column, Bytes);
    centres += weight * centre;
    radii += reinterpret_cast<Vector>(reinterpret_cast<Bits>(weight) & INT64_MAX) * radius;
  }
  const auto add = [](auto& left, const auto& right) { left += right; };
  auto centre = fold<double, Bytes>(centres, add);
  auto radius = fold<double, Bytes>(radii, add);
  for (; column < weights.size(); ++column) {
    centre += weights[column] * product.from_centre[column];
    radius += std::abs(weights[column]) * product.from_radius[column];
  }
  product.to_centre[row] += centre;
  product.to_radius[row] += radius;
}

void add_rows(const DenseMap& map, std::span<const Neuron> rows, const BallProduct& product) {
  with_widest_vectors(line_bytes, [&]<std::size_t Bytes> {
    for (const Neuron row : rows) {
      add_row<Bytes>(std::span(map.weights).subspan(row * map.columns, map.columns), product, row);
    }
  });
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
    const auto kernel = std::span(map_->weights).subspan(channel * centre_.size(), centre_.size());
    with_widest_vectors(line_bytes, [&]<std::size_t Bytes> { add_row<Bytes>(kernel, product, row); });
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
  if (std::holds_alternative<ConvolutionMap>(map)) {
    add_product(map, {product.from_centre, column_count(map)}, {product.to_centre, row_count(map)});
    add_magnitudes(map, {product.from_radius, column_count(map)}, {product.to_radius, row_count(map)});
    return;
  }
  std::vector<Neuron> rows(row_count(map));
  std::ranges::iota(rows, 0);
  add_ball_product(map, rows, product);
}

void add_row_norms(const LinearMap& map, std::span<double> to) {
  const auto* convolution = std::get_if<ConvolutionMap>(&map);
  if (convolution == nullptr) {
    add_magnitudes(map, std::vector(column_count(map), 1.0), to);
    return;
  }
  const std::size_t plane = convolution->height.output * convolution->width.output;
  for (std::size_t index = 0; index < convolution->batch * convolution->output_channels; ++index) {
    const std::size_t length = convolution->weights.size() / convolution->output_channels;
    const double* kernel = convolution->weights.data() + (index % convolution->output_channels * length);
    const double gain = std::transform_reduce(kernel, kernel + length, 0.0, std::plus{},
                                              [](double weight) { return std::abs(weight); });
    for (double& sum : to.subspan(index * plane, plane)) sum += gain;
  }
}

std::size_t longest_sum(const layer::Affine& affine) {
  std::vector<std::size_t> lengths;
  std::size_t in_every_row = affine.bias.empty() ? 0 : 1;
  const auto longest_run = [](std::span<const double> weights, std::size_t rows) {
    std::ptrdiff_t longest = 0;
    for (const auto row : weights | std::views::chunk(std::max(1UZ, weights.size() / std::max(1UZ, rows)))) {
      longest = std::max(longest, std::ssize(row) - std::ranges::count(row, 0.0));
    }
    return static_cast<std::size_t>(longest);
  };
  for (const auto& [source, map] : affine.terms) {
    if (const auto* dense = std::get_if<DenseMap>(&map)) {
      in_every_row += longest_run(dense->weights, dense->rows);
    } else if (const auto* convolution = std::get_if<ConvolutionMap>(&map)) {
      in_every_row += longest_run(convolution->weights, convolution->output_channels);
    } else {
      const std::vector<std::size_t>& starts = std::get<SparseMap>(map).row_starts;
      lengths.resize(starts.size() - 1);
      for (std::size_t row = 0; row < lengths.size(); ++row) lengths[row] += starts[row + 1] - starts[row];
    }
  }
  return in_every_row + (lengths.empty() ? 0 : std::ranges::max(lengths));
}

}  // namespace nir::verifier
