#include <cstddef>
#include <variant>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/gradient.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"

namespace nir {
namespace {

using Vectors = std::vector<std::vector<double>>;

/// Backpropagates the gradient of one element to those that it is computed from.
struct Backward {
  const Vectors& values;
  Vectors& slopes;
  std::size_t element;
  double slope;

  void operator()(const layer::Input& /*input*/) const {}

  void operator()(const layer::Affine& affine) const {
    for (const layer::Affine::Term& term : affine.terms) {
      for_each_entry(term.map, element,
                     [&](std::size_t column, double weight) { slopes[term.source][column] += slope * weight; });
    }
  }

  void operator()(const layer::Activation& activation) const {
    const ElementCurve curve = curve_of(activation, element);
    if (curve.rule().kind == CurveKind::step) return;
    slopes[activation.source][element] += slope * curve.derivative(values[activation.source][element]);
  }

  void operator()(const layer::Product& product) const {
    const auto [x, y] = product.factors[element];
    slopes[x.layer][x.index] += slope * values[y.layer][y.index];
    slopes[y.layer][y.index] += slope * values[x.layer][x.index];
  }

  void operator()(const layer::Opaque& /*opaque*/) const {
    throw Error(Failure::unsupported, "unsupported-feature", "an opaque layer has no gradient");
  }
};

}  // namespace

std::vector<double> gradient(const Network& network, std::span<const double> point, std::span<const double> weights) {
  if (weights.size() != network.output_size()) {
    throw Error(Failure::usage, "usage",
                fmt::format("a gradient needs a weight for each of the {} outputs, but is given {}",
                            network.output_size(), weights.size()));
  }
  const Vectors values = network.evaluate(point);
  Vectors slopes;
  for (const Layer& layer : network.layers()) slopes.emplace_back(layer.size);
  slopes[network.output()].assign_range(weights);
  for (LayerId id = network.output(); id > Network::input; --id) {
    for (std::size_t element = 0; element < network[id].size; ++element) {
      const double slope = slopes[id][element];
      if (slope != 0) std::visit(Backward{values, slopes, element, slope}, network[id].operation);
    }
  }
  return slopes[Network::input];
}

}  // namespace nir
