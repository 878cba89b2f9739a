#include "src/verify/network/fused/fused_network.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>
#include <variant>

#include "src/verify/network/ball_product.hpp"
#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/fused/running_error.hpp"
#include "src/verify/network/lanes.hpp"
#include "src/verify/network/map_algebra.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

FusedLayer blank_layer(std::size_t size) {
  return {.size = size,
          .bias = std::vector(size, 0.0),
          .slope_below_zero = std::vector(size, 1.0),
          .row_norm = std::vector(size, underflow_error),
          .bias_magnitude = std::vector(size, underflow_error)};
}

bool is_finite(const FusedLayer& layer) {
  const auto finite = [](double value) { return std::isfinite(value); };
  return std::ranges::all_of(layer.row_norm, finite) && std::ranges::all_of(layer.bias_magnitude, finite) &&
         std::ranges::all_of(layer.slope_below_zero, finite) && std::ranges::all_of(layer.parameters, finite) &&
         std::ranges::all_of(layer.noise, finite);
}

/// The error of two approximations in a row.
double compounded(double first, double second) { return first + second + (first * second); }

/// How many entries a row or a column has at most.
std::size_t longest_line(const LinearMap& map) {
  if (const auto* sparse = std::get_if<SparseMap>(&map)) return sparse->entries.size();
  if (const auto* convolution = std::get_if<ConvolutionMap>(&map)) {
    return std::max(convolution->input_channels, convolution->output_channels) * convolution->height.kernel *
           convolution->width.kernel;
  }
  return std::max(row_count(map), column_count(map));
}

bool has_single_entries(const LinearMap& map) {
  const auto* sparse = std::get_if<SparseMap>(&map);
  const auto is_long = [](std::size_t start, std::size_t end) { return end - start > 1; };
  return sparse != nullptr && sparse->entries.size() <= sparse->columns &&
         std::ranges::adjacent_find(sparse->row_starts, is_long) == sparse->row_starts.end();
}

Weights weights_of(const layer::Affine& affine, std::size_t size) {
  if (!affine.is_certain() || std::ranges::any_of(affine.bias, [](double bias) { return bias < 0; })) {
    return Weights::any;
  }
  bool copies = affine.relative_error == 0 && affine.bias.empty();
  for (std::size_t row = 0; row < size; ++row) {
    std::size_t entries = 0;
    double least = 0;
    for (const auto& term : affine.terms) {
      for_each_entry(term.map, row, [&](std::size_t, double weight) {
        ++entries;
        least = std::min(least, weight);
        copies = copies && weight == 1;
      });
    }
    if (least < 0) return Weights::any;
    copies = copies && entries == 1;
  }
  return copies ? Weights::copying : Weights::positive;
}

/// How many layers read each layer. The output counts as read, and what it does not depend on as unread.
std::vector<std::size_t> count_readers(const Network& network, Fusion fusion) {
  std::vector<std::size_t> readers(network.layers().size(), fusion == Fusion::keep_every_layer ? 1 : 0);
  ++readers[network.output()];
  for (LayerId id = readers.size() - 1; id != Network::input; --id) {
    if (readers[id] == 0) continue;
    if (const auto* affine = std::get_if<layer::Affine>(&network[id].operation)) {
      for (const auto& term : affine->terms) ++readers[term.source];
    } else {
      for (const LayerId source : sources_of(network[id])) ++readers[source];
    }
  }
  return readers;
}

/// Holds each affine layer back until its reader is known, which may absorb it.
class Fuser {
 public:
  Fuser(const Network& network, Fusion fusion)
      : shared_(std::make_shared<const Network>(network)),
        network_(*shared_),
        readers_(count_readers(network, fusion)),
        waiting_(readers_.size()),
        merges_(fusion == Fusion::merge_layers) {
    result_.layer_of.resize(readers_.size());
    emit(Network::input, blank_layer(network.input_size()));
  }

  FusedNetwork run() && {
    for (LayerId id = 1; id < readers_.size(); ++id) {
      if (readers_[id] == 0) continue;
      std::visit([&](const auto& operation) { add(id, operation); }, network_[id].operation);
      // A layer that nothing reads must not wait until the end, where it would follow any that cannot be bounded.
      if (readers_[id] > 1 || !merges_) fused_layer_for(id);
    }
    for (LayerId id = 1; id < readers_.size(); ++id) fused_layer_for(id);
    const LayerId output = network_.output();
    const bool is_last = fused_layer_for(output) != 0 && fused_layer_for(output) + 1 == result_.layers.size();
    if (!is_last || result_.output().kind == LayerKind::opaque) {
      emit(output, copy_of(output));
      result_.layers.back().origin = readers_.size();
    }
    return std::move(result_);
  }

 private:
  void add(LayerId /*id*/, const layer::Input& /*input*/) {}
  void add(LayerId id, const layer::Affine& affine) { waiting_[id] = merged(affine, network_[id].size); }

  void add(LayerId id, const layer::Activation& activation) {
    FusedLayer layer = waiting_[activation.source] ? take(activation.source) : copy_of(activation.source);
    if (is_relu(activation)) {
      for (std::size_t i = 0; i < layer.size; ++i) layer.slope_below_zero[i] = slope_below_zero(activation, i);
    } else {
      layer.kind = LayerKind::curve;
      layer.curve = activation.curve;
      layer.parameters = activation.parameters;
    }
    emit(id, std::move(layer));
  }

  void add(LayerId id, const layer::Product& product) {
    FusedLayer factors = blank_layer(2 * product.factors.size());
    factors.kind = LayerKind::product;
    factors.row_norm.assign(factors.size, 1);
    for (const LayerId source : sources_of(network_[id])) {
      SparseMap copies{.columns = network_[source].size};
      for (const LayerElement& factor : product.factors | std::views::join) {
        if (factor.layer == source) copies.entries.push_back({.column = operand(factor).index, .weight = 1});
        copies.end_row();
      }
      factors.terms.emplace_back(fused_layer_for(source), share(std::move(copies)));
    }
    SparseMap halves{.columns = factors.size};
    for (std::size_t n = 0; n < factors.size; ++n) {
      halves.entries.push_back({.column = n, .weight = 1});
      if (n % 2 == 1) halves.end_row();
    }
    emit(id, std::move(factors));
    FusedLayer whole = blank_layer(product.factors.size());
    whole.row_norm.assign(whole.size, 2);
    whole.weights = Weights::positive;
    whole.terms.emplace_back(result_.layer_of[id], share(std::move(halves)));
    waiting_[id] = std::move(whole);
  }

  void add(LayerId id, const layer::Opaque& opaque) {
    FusedLayer layer = blank_layer(network_[id].size);
    layer.kind = LayerKind::opaque;
    layer.opaque = opaque;
    for (LayerElement& argument : layer.opaque.arguments) argument = operand(argument);
    emit(id, std::move(layer));
    result_.layers.back().noise.assign(result_.layers.back().padded_size(), infinity);
  }

  /// The element's place in the layers, where it is marked as an operand.
  LayerElement operand(LayerElement element) {
    const auto index = static_cast<std::uint32_t>(fused_layer_for(element.layer));
    FusedLayer& layer = result_.layers[index];
    layer.is_operand.resize(layer.size);
    layer.is_operand[element.index] = true;
    return {.layer = index, .index = element.index};
  }

  void emit(LayerId id, FusedLayer layer) {
    result_.finite = result_.finite && is_finite(layer);
    result_.rounds = result_.rounds || layer.rounds();
    if (layer.kind != LayerKind::relu) {
      result_.only_relus = false;
      std::ranges::fill(layer.slope_below_zero, std::numeric_limits<double>::quiet_NaN());
    }
    if (!layer.noise.empty()) layer.noise.resize(vectors_for(layer.size) * lane_count);
    for (auto* values : {&layer.bias, &layer.slope_below_zero, &layer.row_norm, &layer.bias_magnitude}) {
      values->resize(vectors_for(layer.size) * lane_count);
    }
    layer.offset = result_.neuron_count;
    layer.origin = id;
    result_.neuron_count += layer.padded_size();
    result_.longest_sum += 2 * layer.size;
    for (const auto& term : layer.terms) result_.longest_sum += longest_line(term.map);
    result_.layer_of[id] = result_.layers.size();
    result_.layers.push_back(std::move(layer));
  }

  FusedLayer take(LayerId id) { return *std::exchange(waiting_[id], std::nullopt); }

  std::size_t fused_layer_for(LayerId id) {
    if (waiting_[id]) emit(id, take(id));
    return result_.layer_of[id];
  }

  FusedLayer copy_of(LayerId id) {
    FusedLayer layer = blank_layer(network_[id].size);
    layer.row_norm.assign(layer.size, 1);
    layer.terms.emplace_back(fused_layer_for(id), share(SparseMap::identity(layer.size)));
    return layer;
  }

  bool can_absorb(const LinearMap& map, const FusedLayer& inner, bool rounds) const {
    // Noises that a map mixes could no longer cancel.
    if (!inner.noise.empty() && !has_single_entries(map)) return false;
    return std::ranges::all_of(inner.terms, [&](const FusedTerm& term) {
      return worth_composing(map, term.map) &&
             ((!rounds && inner.rounding == 0) || keeps_products_apart(map, term.map)) &&
             (!is_product(term.source) || std::holds_alternative<SparseMap>(map));
    });
  }

  bool is_product(std::size_t layer) const { return result_.layers[layer].kind == LayerKind::product; }

  FusedLayer merged(const layer::Affine& affine, std::size_t size) {
    FusedLayer layer = blank_layer(size);
    for (std::size_t i = 0; i < affine.bias.size(); ++i) {
      layer.bias[i] = affine.bias[i];
      layer.bias_magnitude[i] += std::abs(affine.bias[i]);
    }
    layer.noise = affine.noise;
    layer.weights = weights_of(affine, size);
    std::size_t summands = 0;
    for (const auto& term : affine.terms) {
      summands += longest_line(term.map);
      const SharedMap map = without_zeros(SharedMap(shared_, &term.map));
      if (waiting_[term.source] && can_absorb(*map, *waiting_[term.source], affine.rounding.relative > 0)) {
        absorb(layer, map, take(term.source));
      } else {
        add_row_norms(*map, layer.row_norm);
        layer.terms.emplace_back(fused_layer_for(term.source), map);
      }
    }
    layer.relative_error = compounded(layer.relative_error, compounded(affine.relative_error, sum_error(summands)));
    add_rounding(layer, affine.rounding);
    for (double& noise : layer.noise) noise *= 1 + (2 * layer.relative_error);
    result_.finite = result_.finite && is_finite(layer);
    return layer;
  }

  /// Adds `map * inner` to the layer.
  void absorb(FusedLayer& layer, const SharedMap& map, const FusedLayer& inner) const {
    add_ball_product(*map, {.from_centre = inner.bias.data(),
                            .from_radius = inner.bias_magnitude.data(),
                            .to_centre = layer.bias.data(),
                            .to_radius = layer.bias_magnitude.data()});
    add_magnitudes(*map, inner.row_norm, layer.row_norm);
    if (!inner.noise.empty()) {
      layer.noise.resize(layer.size);
      add_magnitudes(*map, inner.noise, layer.noise);
    }
    std::size_t summands = 0;
    for (const FusedTerm& term : inner.terms) {
      summands = std::max(summands, longest_line(term.map));
      layer.has_own_weights =
          layer.has_own_weights && inner.has_own_weights && (is_identity(*map) || is_identity(term.map));
      // Only the sparse product treats both halves of a product alike to the last bit.
      layer.terms.emplace_back(
          term.source, is_product(term.source) ? share(sparse_product(*map, term.map)) : compose(map, term.shared_map));
    }
    layer.weights = std::max(layer.weights, inner.weights);
    layer.rounding = std::max(layer.rounding, inner.rounding);
    layer.load_of_sources = std::max(layer.load_of_sources, inner.load_of_sources);
    layer.load_of_bias = std::max(layer.load_of_bias, inner.load_of_bias);
    layer.relative_error = std::max(layer.relative_error, compounded(inner.relative_error, sum_error(summands)));
  }

  std::shared_ptr<const Network> shared_;  // Lives as long as a layer uses one of its maps.
  const Network& network_;
  std::vector<std::size_t> readers_;
  std::vector<std::optional<FusedLayer>> waiting_;
  bool merges_;
  FusedNetwork result_;
};

}  // namespace

FusedNetwork fuse(const Network& network, Fusion fusion) { return Fuser(network, fusion).run(); }

}  // namespace nir::verifier
