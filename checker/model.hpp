#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include <nir/network.hpp>
#include <nir/query.hpp>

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
  std::size_t first = 0;  ///< The number of its first neuron. A neuron reads only lower numbers.
  std::size_t size = 0;
  const layer::Affine* affine = nullptr;
  std::vector<std::pair<std::size_t, const LinearMap*>> terms;  ///< Each with the first neuron of its source.
  const layer::Activation* activation = nullptr;

  std::size_t end() const { return first + size; }
  double bias(std::size_t neuron) const { return affine->bias.empty() ? 0 : affine->bias[neuron - first]; }

  /// Calls `visit(source, weight)` for each summand of an affine neuron.
  void for_each_weight(std::size_t neuron, auto&& visit) const {
    for (const auto& [offset, map] : terms) {
      for_each_entry(*map, neuron - first,
                     [&, offset](std::size_t column, double weight) { visit(offset + column, weight); });
    }
  }
};

/// The Network as it was lowered, with nothing merged, and with its neurons numbered as in a proof.
class Model {
 public:
  /// Throws `Error` if the network has a part that no proof covers. Both must outlive the model.
  Model(const Network& network, const Query& claim);

  const Layer& layer_of(std::size_t neuron) const;
  std::size_t neuron_count() const { return layers.back().end(); }
  std::size_t input_count() const { return layers.front().size; }

  const Query& query;
  std::vector<Layer> layers;                      ///< The last is a copy of the output.
  std::vector<std::size_t> argument;              ///< By neuron.
  std::vector<std::vector<std::size_t>> readers;  ///< By neuron: those whose argument it is.
  std::vector<double> slope;                      ///< By neuron: below zero, of a ReLU. One for an affine neuron.
  std::size_t longest_sum = 0;                    ///< No sum in a backward pass has more terms.

 private:
  Layer& add_layer(Kind kind, std::size_t size);
  void add_reader(Kind kind, std::size_t size, auto&& argument_of);
  void add_affine(const layer::Affine& affine, std::size_t size, std::span<const std::size_t> first_of);
  void add_activation(const layer::Activation& activation, std::size_t size, std::size_t source);

  std::deque<LinearMap> without_zeros_;
};

}  // namespace nir::recheck
