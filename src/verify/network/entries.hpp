#pragma once

#include <concepts>
#include <cstddef>
#include <variant>

#include <nir/network.hpp>

// Each `for_each_entry(map, row, visit)` calls `visit(column, weight)` for the entries of one row, so that an algorithm
// is written once for every kind of map.
namespace nir {

void for_each_entry(const DenseMap& map, std::size_t row, auto&& visit) {
  for (std::size_t column = 0; column < map.columns; ++column) visit(column, map.weights[(row * map.columns) + column]);
}

void for_each_entry(const SparseMap& map, std::size_t row, auto&& visit) {
  for (std::size_t at = map.row_starts[row]; at < map.row_starts[row + 1]; ++at) {
    visit(map.entries[at].column, map.entries[at].weight);
  }
}

/// Calls `visit(kernel element, input position)` wherever the kernel at `output` falls on no padding.
void for_each_tap(const ConvolutionMap::Axis& axis, std::size_t output, auto&& visit) {
  for (std::size_t tap = 0; tap < axis.kernel; ++tap) {
    const std::size_t padded = (output * axis.stride) + (tap * axis.dilation);
    if (padded < axis.padding) continue;
    const std::size_t place = padded - axis.padding;
    if (axis.spread > 1 && place % axis.spread != 0) continue;
    const std::size_t input = axis.spread > 1 ? place / axis.spread : place;
    if (input < axis.input) visit(tap, input);
  }
}

void for_each_entry(const ConvolutionMap& map, std::size_t row, auto&& visit) {
  const std::size_t output_plane = map.height.output * map.width.output;
  const std::size_t input_plane = map.height.input * map.width.input;
  const std::size_t kernel_plane = map.height.kernel * map.width.kernel;
  const std::size_t depth = map.input_channels / map.groups;
  const std::size_t image = row / output_plane / map.output_channels;
  const std::size_t channel = row / output_plane % map.output_channels;
  const std::size_t group = channel / (map.output_channels / map.groups);
  const std::size_t first_column = ((image * map.input_channels) + (group * depth)) * input_plane;
  const double* kernel = map.weights.data() + (channel * depth * kernel_plane);
  const std::size_t output_x = row % map.width.output;
  for_each_tap(map.height, row % output_plane / map.width.output, [&](std::size_t tap_y, std::size_t y) {
    for_each_tap(map.width, output_x, [&](std::size_t tap_x, std::size_t x) {
      const std::size_t column = first_column + (y * map.width.input) + x;
      const double* weight = kernel + (tap_y * map.width.kernel) + tap_x;
      for (std::size_t plane = 0; plane < depth; ++plane) {
        visit(column + (plane * input_plane), weight[plane * kernel_plane]);
      }
    });
  });
}

template <std::same_as<LinearMap> Map>
void for_each_entry(const Map& map, std::size_t row, auto&& visit) {
  std::visit([&](const auto& kind) { for_each_entry(kind, row, visit); }, map);
}

}  // namespace nir
