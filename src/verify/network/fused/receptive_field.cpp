#include "src/verify/network/fused/receptive_field.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <variant>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

/// The rounding of a neuron that is not needed may be this share of the largest needed value.
constexpr double tolerable_rounding = 1e-6;

/// Points that are near in the plane mostly stay so along the Z curve.
std::uint64_t z_order(std::uint64_t y, std::uint64_t x) {
  std::uint64_t code = 0;
  for (unsigned bit = 0; ((y | x) >> bit) != 0 && bit < 32; ++bit) {
    code |= ((((y >> bit) & 1) << 1) | ((x >> bit) & 1)) << (2 * bit);
  }
  return code;
}

/// Follows sparse maps back to a convolution. Zero if there is none.
std::uint64_t position_of(const FusedNetwork& network, std::size_t layer, std::size_t neuron) {
  while (true) {
    const FusedTerm* onward = nullptr;
    for (const FusedTerm& term : network.layers[layer].terms) {
      if (const auto* map = std::get_if<ConvolutionMap>(&term.map)) {
        return z_order(neuron / map->width.output % map->height.output, neuron % map->width.output);
      }
      const auto* sparse = std::get_if<SparseMap>(&term.map);
      if (sparse != nullptr && sparse->row_starts[neuron] < sparse->row_starts[neuron + 1]) onward = &term;
    }
    if (onward == nullptr) return 0;
    const auto& sparse = std::get<SparseMap>(onward->map);
    layer = onward->source;
    neuron = sparse.entries[sparse.row_starts[neuron]].column;
  }
}

}  // namespace

bool has_convolution(const FusedNetwork& network) {
  const auto convolves = [](const FusedTerm& term) { return std::holds_alternative<ConvolutionMap>(term.map); };
  return std::ranges::any_of(network.layers,
                             [&](const FusedLayer& layer) { return std::ranges::any_of(layer.terms, convolves); });
}

void sort_by_position(const FusedNetwork& network, std::size_t layer, std::span<Neuron> neurons) {
  std::vector<std::pair<std::uint64_t, Neuron>> placed;
  for (const Neuron neuron : neurons) placed.emplace_back(position_of(network, layer, neuron), neuron);
  std::ranges::sort(placed);
  for (std::size_t i = 0; i < neurons.size(); ++i) neurons[i] = placed[i].second;
}

Relevance::Relevance(const FusedNetwork& network, const Query& query)
    : network_(&network), is_needed_(network.layers.size()) {
  // Other layers must be defined everywhere, and the model's own rounding follows all magnitudes.
  if (!network.only_relus || network.rounds || !has_convolution(network)) return;
  for (std::size_t layer = 0; layer < is_needed_.size(); ++layer) is_needed_[layer].resize(network.layers[layer].size);
  for (const Constraint& constraint : query.constraints) {
    for (const Term& term : constraint.outputs) is_needed_.back().at(term.index) = true;
  }
  std::vector<Neuron> columns;
  for (std::size_t layer = is_needed_.size() - 1; layer > 0; --layer) {
    std::vector<Neuron> rows;
    for (Neuron n = 0; n < is_needed_[layer].size(); ++n) {
      if (is_needed_[layer][n]) rows.push_back(n);
    }
    for (const FusedTerm& term : network.layers[layer].terms) {
      reached_columns(term, rows, columns);
      for (const Neuron column : columns) is_needed_[term.source][column] = true;
    }
    if (rows.size() == is_needed_[layer].size()) is_needed_[layer].clear();
  }
}

std::span<const Neuron> Relevance::needed(std::size_t layer, std::span<const Neuron> neurons) {
  if (is_needed_[layer].empty()) return neurons;
  chosen_.clear();
  std::ranges::copy_if(neurons, std::back_inserter(chosen_), [&](Neuron n) { return is_needed_[layer][n]; });
  return chosen_;
}

std::span<const Neuron> Relevance::overgrown(std::size_t layer, std::span<const Neuron> neurons, const Box& z) {
  const std::vector<bool>& is_needed = is_needed_[layer];
  if (is_needed.empty()) return {};
  const std::size_t offset = network_->layers[layer].offset;
  const auto size = [&](Neuron n) { return std::max(-z.lower[offset + n], z.upper[offset + n]); };
  double largest = 0;
  for (Neuron n = 0; n < is_needed.size(); ++n) {
    if (is_needed[n]) largest = std::max(largest, size(n));
  }
  const double limit = largest * tolerable_rounding / sum_error(network_->longest_sum);
  chosen_.clear();
  std::ranges::copy_if(neurons, std::back_inserter(chosen_),
                       [&](Neuron n) { return !is_needed[n] && size(n) > limit; });
  return chosen_;
}

}  // namespace nir::verifier
