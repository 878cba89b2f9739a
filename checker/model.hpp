#pragma once

#include <deque>

#include <nir/diagnostic.hpp>
#include <nir/layers.hpp>
#include <nir/query.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"

namespace nir::recheck {

/// How a layer's values `h` follow from its pre-activations `z`.
enum class Kind : std::uint8_t {
  input,
  affine,   ///< `h = z`, a weighted sum of earlier `h`. In the kinds below, each `z` is one earlier `h`: its argument.
  relu,     ///< `h = z` above zero, and `slope * z` below. With slope one, it is a copy.
  curve,    ///< A smooth function.
  product,  ///< Neuron `2i` has `h = z[2i] * z[2i + 1]`. Nothing reads the `h` of the odd ones.
};

struct Layer {
  Kind kind = Kind::input;
  std::size_t first = 0;  ///< Its neurons are numbered from here up to `end`. A neuron reads only lower numbers.
  std::size_t end = 0;
  const layer::Activation* activation = nullptr;
  const layer::Affine* affine = nullptr;
  std::vector<std::pair<std::size_t, const LinearMap*>> terms;  ///< Each with the first neuron of its source.

  double bias(std::size_t neuron) const { return affine->bias.empty() ? 0 : affine->bias[neuron - first]; }

  /// Calls `visit(source, weight)` for each summand of an affine neuron.
  void for_each_weight(std::size_t neuron, auto&& visit) const {
    for (const auto& term : terms) {
      const std::size_t from = term.first;
      for_each_entry(*term.second, neuron - first, [&, from](std::size_t at, double by) { visit(from + at, by); });
    }
  }
};

/// The Network as it was lowered, with nothing merged, and with its neurons numbered as in a proof.
class Model {
 public:
  Model(const Network& network, const Query& claim) : query(claim) {
    std::vector<std::size_t> first_of;  // By layer of the Network.
    for (const auto& [size, operation, values, origin] : network.layers()) {
      if (const auto* affine = std::get_if<layer::Affine>(&operation); affine && affine->is_certain()) {
        add(Kind::affine, size).affine = affine;
        for (const auto& [source, map] : affine->terms) layers.back().terms.emplace_back(first_of[source], keep(map));
      } else if (const auto* curve = std::get_if<layer::Activation>(&operation); curve && is_covered(*curve)) {
        const auto source = [&](std::size_t i) { return first_of[curve->source] + i; };
        add(is_relu(*curve) ? Kind::relu : Kind::curve, size, source).activation = curve;
        for (std::size_t i = 0; i < size; ++i) slope[layers.back().first + i] = slope_below_zero(*curve, i);
      } else if (const auto* product = std::get_if<layer::Product>(&operation)) {
        const auto factor = [&](std::size_t i) { return product->factors[i / 2][i % 2]; };
        add(Kind::product, 2 * size, [&](std::size_t i) { return first_of[factor(i).layer] + factor(i).index; });
        add(Kind::relu, size, [first = layers.back().first](std::size_t i) { return first + (2 * i); });
      } else if (layers.empty() && network.arithmetic() == Arithmetic::real) {
        add(Kind::input, size);
      } else {
        throw Error(Failure::unsupported, "no-proof", "the model is quantized, or has a part that no proof covers");
      }
      first_of.push_back(layers.back().first);
    }
    add(Kind::relu, network.output_size(), [&](std::size_t i) { return first_of[network.output()] + i; });
  }

  const Layer& layer_of(std::size_t neuron) const { return *std::ranges::upper_bound(layers, neuron, {}, &Layer::end); }
  std::size_t neuron_count() const { return argument.size(); }
  std::size_t input_count() const { return layers.front().end; }

  const Query& query;
  std::vector<Layer> layers;                      ///< The last is a copy of the output.
  std::vector<std::size_t> argument;              ///< By neuron, as are the next two.
  std::vector<std::vector<std::size_t>> readers;  ///< The neurons whose argument it is.
  std::vector<double> slope;                      ///< Of a ReLU, below zero. One for an affine neuron.
  std::size_t longest_sum = 0;                    ///< No sum in a backward pass has more terms, but for constraints.

 private:
  static bool is_covered(const layer::Activation& curve) {
    const auto is_finite = [](double parameter) { return std::isfinite(parameter); };
    return rule_of(curve.curve).kind != CurveKind::step && std::ranges::all_of(curve.parameters, is_finite);
  }

  Layer& add(Kind kind, std::size_t size, const std::function<std::size_t(std::size_t)>& argument_of = {}) {
    for (std::size_t i = 0; i < size; ++i) {
      if (argument_of) readers[argument_of(i)].push_back(argument.size());
      argument.push_back(argument_of ? argument_of(i) : 0);
    }
    readers.resize(neuron_count());
    slope.resize(neuron_count(), 1);
    longest_sum += 2 * size;
    return layers.emplace_back(kind, neuron_count() - size, neuron_count());
  }

  /// Counts the most entries that a column can have, and drops the zeros of a matrix that has little else.
  const LinearMap* keep(const LinearMap& map) {
    if (const auto* sparse = std::get_if<SparseMap>(&map)) longest_sum += sparse->entries.size();
    if (const auto* kernel = std::get_if<ConvolutionMap>(&map)) {
      longest_sum += kernel->output_channels * kernel->height.kernel * kernel->width.kernel;
    }
    const auto* dense = std::get_if<DenseMap>(&map);
    if (dense) longest_sum += dense->rows;
    const bool mostly_zeros =
        dense != nullptr && 2 * std::ranges::count(dense->weights, 0.0) > std::ssize(dense->weights);
    return mostly_zeros ? &without_zeros_.emplace_back(to_sparse(map)) : &map;
  }

  std::deque<LinearMap> without_zeros_;
};

}  // namespace nir::recheck
