#include "checker/model.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <nir/diagnostic.hpp>
#include <nir/layers.hpp>

#include "src/verify/network/curves.hpp"

namespace nir::recheck {
namespace {

void require(bool is_covered) {
  if (is_covered) return;
  throw Error(Failure::unsupported, "no-proof",
              "the model is quantized, or has a step or another part that no proof covers");
}

/// At least the number of entries in any column.
std::size_t longest_column(const LinearMap& map) {
  if (const auto* sparse = std::get_if<SparseMap>(&map)) return sparse->entries.size();
  if (const auto* convolution = std::get_if<ConvolutionMap>(&map)) {
    return convolution->output_channels * convolution->height.kernel * convolution->width.kernel;
  }
  return row_count(map);
}

}  // namespace

Layer& Model::add_layer(Kind kind, std::size_t size) {
  layers.push_back({.kind = kind, .first = argument.size(), .size = size});
  argument.resize(neuron_count());
  readers.resize(neuron_count());
  slope.resize(neuron_count(), 1);
  longest_sum += 2 * size;
  return layers.back();
}

void Model::add_reader(Kind kind, std::size_t size, auto&& argument_of) {
  const std::size_t first = add_layer(kind, size).first;
  for (std::size_t i = 0; i < size; ++i) {
    argument[first + i] = argument_of(i);
    readers[argument_of(i)].push_back(first + i);
  }
}

void Model::add_affine(const layer::Affine& affine, std::size_t size, std::span<const std::size_t> first_of) {
  require(affine.is_certain());
  Layer& layer = add_layer(Kind::affine, size);
  layer.affine = &affine;
  for (const auto& [source, map] : affine.terms) {
    longest_sum += longest_column(map);
    const auto* dense = std::get_if<DenseMap>(&map);
    const bool mostly_zeros = dense && 2 * std::ranges::count(dense->weights, 0.0) > std::ssize(dense->weights);
    layer.terms.emplace_back(first_of[source], mostly_zeros ? &without_zeros_.emplace_back(to_sparse(map)) : &map);
  }
}

void Model::add_activation(const layer::Activation& activation, std::size_t size, std::size_t source) {
  require(rule_of(activation.curve).kind != CurveKind::step);
  require(std::ranges::all_of(activation.parameters, [](double parameter) { return std::isfinite(parameter); }));
  add_reader(is_relu(activation) ? Kind::relu : Kind::curve, size, [&](std::size_t i) { return source + i; });
  layers.back().activation = &activation;
  for (std::size_t i = 0; is_relu(activation) && i < size; ++i)
    slope[layers.back().first + i] = slope_below_zero(activation, i);
}

Model::Model(const Network& network, const Query& claim) : query(claim) {
  require(network.arithmetic() == Arithmetic::real);
  std::vector<std::size_t> first_of;  // By layer of the Network.
  for (const nir::Layer& layer : network.layers()) {
    if (const auto* affine = std::get_if<layer::Affine>(&layer.operation)) {
      add_affine(*affine, layer.size, first_of);
    } else if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) {
      add_activation(*activation, layer.size, first_of[activation->source]);
    } else if (const auto* product = std::get_if<layer::Product>(&layer.operation)) {
      add_reader(Kind::product, 2 * layer.size, [&](std::size_t i) {
        const LayerElement factor = product->factors[i / 2][i % 2];
        return first_of[factor.layer] + factor.index;
      });
      add_reader(Kind::relu, layer.size, [first = layers.back().first](std::size_t i) { return first + (2 * i); });
    } else {
      require(layers.empty());
      add_layer(Kind::input, layer.size);
    }
    first_of.push_back(layers.back().first);
  }
  add_reader(Kind::relu, network.output_size(), [&](std::size_t i) { return first_of[network.output()] + i; });

  std::size_t longest_case = 0;
  for (const Region& region : query.regions) {
    for (const Case& conjunction : region.cases) longest_case = std::max(longest_case, conjunction.size());
  }
  longest_sum += longest_case;
}

const Layer& Model::layer_of(std::size_t neuron) const {
  return *std::ranges::upper_bound(layers, neuron, {}, &Layer::end);
}

}  // namespace nir::recheck
