#include "src/verify/network/map_algebra.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include <nir/layers.hpp>

#include "src/verify/network/entries.hpp"

namespace nir::verifier {
namespace {

/// The dense product is about this many times faster for each entry.
constexpr std::size_t dense_advantage = 6;
constexpr std::size_t max_composition_work = std::size_t{1} << 26;

/// The factor of each channel, if the map does nothing but scale the channels of images that have so many.
std::optional<std::vector<double>> channel_scales(const LinearMap& map, std::size_t images, std::size_t channels) {
  const auto* sparse = std::get_if<SparseMap>(&map);
  if (sparse == nullptr || sparse->columns == 0 || row_count(map) != sparse->columns ||
      sparse->entries.size() != sparse->columns) {
    return {};
  }
  const std::size_t plane = sparse->columns / images / channels;
  std::vector<double> scales;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    scales.push_back(sparse->entries[channel * plane].weight);
  }
  for (std::size_t row = 0; row < sparse->columns; ++row) {
    const auto [column, weight] = sparse->entries[row];
    if (sparse->row_starts[row] != row || column != row || weight != scales[row / plane % channels]) return {};
  }
  return scales;
}

/// A convolution with a scaling of its output channels after it, or of its input channels before it.
struct ScaledConvolution {
  const ConvolutionMap* map = nullptr;
  std::vector<double> scales;
  bool scales_outputs = false;
};

std::optional<ScaledConvolution> as_scaled_convolution(const LinearMap& outer, const LinearMap& inner) {
  const bool scales_outputs = std::holds_alternative<ConvolutionMap>(inner);
  const auto* map = std::get_if<ConvolutionMap>(scales_outputs ? &inner : &outer);
  if (map == nullptr) return {};
  auto scales = scales_outputs ? channel_scales(outer, map->batch, map->output_channels)
                               : channel_scales(inner, map->batch, map->input_channels);
  if (!scales) return {};
  return ScaledConvolution{.map = map, .scales = *std::move(scales), .scales_outputs = scales_outputs};
}

ConvolutionMap multiplied_out(const ScaledConvolution& convolution) {
  const auto& [map, scales, scales_outputs] = convolution;
  ConvolutionMap scaled = *map;
  const std::size_t depth = map->input_channels / map->groups;
  const std::size_t taps = map->height.kernel * map->width.kernel;
  for (std::size_t output = 0; output < map->output_channels; ++output) {
    const std::size_t first_input = output / (map->output_channels / map->groups) * depth;
    for (std::size_t input = 0; input < depth; ++input) {
      const double scale = scales[scales_outputs ? output : first_input + input];
      for (double& weight : std::span(scaled.weights).subspan(((output * depth) + input) * taps, taps)) weight *= scale;
    }
  }
  return scaled;
}

/// Whether `outer` only mixes the channels of `inner`, into no more than there were.
bool mixes_channels(const LinearMap& outer, const LinearMap& inner) {
  const auto* mixer = std::get_if<ConvolutionMap>(&outer);
  const auto* map = std::get_if<ConvolutionMap>(&inner);
  const auto keeps = [](const ConvolutionMap::Axis& axis, const ConvolutionMap::Axis& before) {
    return axis.kernel == 1 && axis.stride == 1 && axis.spread == 1 && axis.padding == 0 &&
           axis.input == before.output && axis.output == before.output;
  };
  return mixer != nullptr && map != nullptr && mixer->groups == 1 && map->groups == 1 && mixer->batch == map->batch &&
         mixer->input_channels == map->output_channels && mixer->output_channels <= map->output_channels &&
         keeps(mixer->height, map->height) && keeps(mixer->width, map->width) &&
         mixer->output_channels * map->weights.size() <= max_composition_work;
}

ConvolutionMap with_mixed_channels(const ConvolutionMap& mixer, const ConvolutionMap& map) {
  const std::size_t length = map.input_channels * map.height.kernel * map.width.kernel;
  ConvolutionMap mixed = map;
  mixed.output_channels = mixer.output_channels;
  mixed.weights.assign(mixer.output_channels * length, 0);
  for (std::size_t output = 0; output < mixer.output_channels; ++output) {
    for (std::size_t middle = 0; middle < mixer.input_channels; ++middle) {
      const double weight = mixer.weights[(output * mixer.input_channels) + middle];
      for (std::size_t k = 0; k < length; ++k) {
        mixed.weights[(output * length) + k] += weight * map.weights[(middle * length) + k];
      }
    }
  }
  return mixed;
}

std::size_t row_length(const LinearMap& map, std::size_t row) {
  const auto* sparse = std::get_if<SparseMap>(&map);
  return sparse == nullptr ? column_count(map) : sparse->row_starts[row + 1] - sparse->row_starts[row];
}

bool suits_sparse(std::size_t entries, std::size_t places) { return entries * dense_advantage < places; }

DenseMap to_dense(const SparseMap& sparse) {
  DenseMap dense{.rows = sparse.row_starts.size() - 1, .columns = sparse.columns};
  dense.weights.resize(dense.rows * dense.columns);
  for (std::size_t row = 0; row < dense.rows; ++row) {
    for_each_entry(sparse, row,
                   [&](std::size_t column, double weight) { dense.weights[(row * dense.columns) + column] += weight; });
  }
  return dense;
}

}  // namespace

bool is_identity(const LinearMap& map) {
  const auto* sparse = std::get_if<SparseMap>(&map);
  if (sparse == nullptr || row_count(map) != sparse->columns || sparse->entries.size() != sparse->columns) return false;
  for (std::size_t row = 0; row < sparse->columns; ++row) {
    const SparseMap::Entry& entry = sparse->entries[row];
    if (sparse->row_starts[row] != row || entry.column != row || entry.weight != 1) return false;
  }
  return true;
}

SparseMap sparse_product(const LinearMap& outer, const LinearMap& inner) {
  SparseMap product{.columns = column_count(inner)};
  std::vector<std::size_t> place_after(product.columns);  // Each column's latest entry, counted from one.
  for (std::size_t row = 0; row < row_count(outer); ++row) {
    for_each_entry(outer, row, [&](std::size_t middle, double outer_weight) {
      for_each_entry(inner, middle, [&](std::size_t column, double inner_weight) {
        if (place_after[column] <= product.row_starts.back()) {
          product.entries.push_back({.column = column});
          place_after[column] = product.entries.size();
        }
        product.entries[place_after[column] - 1].weight += outer_weight * inner_weight;
      });
    });
    product.end_row();
  }
  return product;
}

SharedMap absolute(LinearMap map) {
  const auto drop_signs = []<class Map>(Map& kind) {
    if constexpr (std::same_as<Map, SparseMap>) {
      for (SparseMap::Entry& entry : kind.entries) entry.weight = std::abs(entry.weight);
    } else {
      for (double& weight : kind.weights) weight = std::abs(weight);
    }
  };
  std::visit(drop_signs, map);
  return share(std::move(map));
}

SharedMap without_zeros(const SharedMap& map) {
  const auto* dense = std::get_if<DenseMap>(map.get());
  if (dense == nullptr) return map;
  std::size_t filled = 0;
  for (const double weight : dense->weights) {
    filled += weight != 0 ? 1 : 0;
    if (!suits_sparse(filled, dense->weights.size())) return map;
  }
  return share(to_sparse(*map));
}

bool worth_composing(const LinearMap& outer, const LinearMap& inner) {
  if (is_identity(outer) || is_identity(inner)) return true;
  if (std::holds_alternative<ConvolutionMap>(outer) || std::holds_alternative<ConvolutionMap>(inner)) {
    return mixes_channels(outer, inner) || as_scaled_convolution(outer, inner).has_value();
  }
  std::size_t entries_apart = 0;
  std::size_t entries_composed = 0;
  std::size_t work = 0;
  for (std::size_t row = 0; row < row_count(inner); ++row) entries_apart += row_length(inner, row);
  for (std::size_t row = 0; row < row_count(outer) && work <= max_composition_work; ++row) {
    std::size_t products = 0;
    for_each_entry(outer, row, [&](std::size_t middle, double) { products += row_length(inner, middle); });
    entries_apart += row_length(outer, row);
    entries_composed += std::min(products, column_count(inner));
    work += products;
  }
  return work <= max_composition_work && entries_composed <= 2 * entries_apart;
}

SharedMap compose(const SharedMap& outer, const SharedMap& inner) {
  if (is_identity(*outer)) return inner;
  if (is_identity(*inner)) return outer;
  if (const auto convolution = as_scaled_convolution(*outer, *inner)) return share(multiplied_out(*convolution));
  if (mixes_channels(*outer, *inner)) {
    return share(with_mixed_channels(std::get<ConvolutionMap>(*outer), std::get<ConvolutionMap>(*inner)));
  }
  SparseMap product = sparse_product(*outer, *inner);
  if (suits_sparse(product.entries.size(), row_count(*outer) * product.columns)) return share(std::move(product));
  return share(to_dense(product));
}

}  // namespace nir::verifier
