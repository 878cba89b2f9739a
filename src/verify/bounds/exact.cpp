#include "src/verify/bounds/exact.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/entries.hpp"

namespace nir::verifier {
namespace {

Number finite(double value) {
  if (!std::isfinite(value)) throw Undecided{};
  return Number(value);
}

std::optional<DeltaRational> if_finite(double end) {
  return std::isfinite(end) ? std::optional(DeltaRational{.real = Number(end)}) : std::nullopt;
}

void add_sum(const layer::Affine& affine, std::size_t row, const Number& coefficient, Inequality& to,
             WorkBudget& budget) {
  const bool divides = !affine.divisors.empty();
  if ((affine.relative_error != 0 && !divides) || !affine.is_certain()) throw Undecided{};
  if (!affine.bias.empty()) to.bound.real = to.bound.real - (coefficient * Number(affine.bias[row]));
  for (const auto& term : affine.terms) {
    for_each_entry(term.map, row, [&](std::size_t column, double weight) {
      if (weight == 0) return;
      budget.spend();
      to.add(term.source, column, divides ? coefficient / Number(affine.divisors[row]) : coefficient * Number(weight));
    });
  }
}

}  // namespace

DeltaRational operator+(const DeltaRational& left, const DeltaRational& right) {
  return {.real = left.real + right.real, .delta = left.delta + right.delta};
}

DeltaRational operator-(const DeltaRational& left, const DeltaRational& right) {
  return {.real = left.real - right.real, .delta = left.delta - right.delta};
}

DeltaRational operator*(const Number& factor, const DeltaRational& value) {
  return {.real = factor * value.real, .delta = factor * value.delta};
}

void Inequality::add(LayerId layer, std::size_t index, const Number& coefficient) {
  Number& sum = terms[{.layer = static_cast<std::uint32_t>(layer), .index = static_cast<std::uint32_t>(index)}];
  sum = sum + coefficient;
}

// The fused layer whose `h` is the element.
const FusedLayer& ExactRelaxation::layer_of(LayerElement element) const {
  const std::size_t index = problem_.fused.layer_of.at(element.layer);
  const FusedLayer& layer = problem_.fused.layers[index];
  if (index == 0 || layer.kind == LayerKind::product || element.index >= layer.size) throw Undecided{};
  return layer;
}

NeuronId ExactRelaxation::id_of(LayerElement element) const {
  const FusedLayer& layer = layer_of(element);
  if (layer.origin != element.layer) throw Undecided{};  // A copy has the element for its `z`, and not its argument.
  return static_cast<NeuronId>(layer.offset + element.index);
}

LayerElement ExactRelaxation::argument_of(LayerElement neuron) const {
  const auto* activation = std::get_if<layer::Activation>(&problem_.network[neuron.layer].operation);
  return {.layer = activation ? static_cast<std::uint32_t>(activation->source) : neuron.layer, .index = neuron.index};
}

std::optional<std::array<LayerElement, 2>> ExactRelaxation::factors_of(LayerElement element) const {
  static const Curve square("square");
  const auto& operation = problem_.network[element.layer].operation;
  if (const auto* product = std::get_if<layer::Product>(&operation)) return product->factors.at(element.index);
  const auto* activation = std::get_if<layer::Activation>(&operation);
  if (!activation || activation->curve != square) return std::nullopt;
  return std::array{argument_of(element), argument_of(element)};
}

void ExactRelaxation::add_plane(const Plane& plane, const Number& weight, Inequality& total) const {
  const std::optional<std::array<LayerElement, 2>> factors = factors_of(plane.product);
  if (!factors) throw Undecided{};
  const bool is_square = std::holds_alternative<layer::Activation>(problem_.network[plane.product.layer].operation);
  const auto end_of = [&](std::size_t side) {
    const Box& z = domain_.pre_activations;
    if (is_square) return finite((plane.at_upper_end[side] ? z.upper : z.lower)[id_of(plane.product)]);
    const ExactRange range = range_of((*factors)[side]);
    const std::optional<DeltaRational>& end = plane.at_upper_end[side] ? range.upper : range.lower;
    if (!end) throw Undecided{};
    return end->real;
  };
  const Number a = end_of(0);
  const Number b = end_of(1);
  const auto [x, y] = *factors;
  // `factor * (x - a) * (y - b) <= 0`
  const Number factor = plane.at_upper_end[0] == plane.at_upper_end[1] ? -weight : weight;
  total.add(plane.product.layer, plane.product.index, factor);
  total.add(x.layer, x.index, -factor * b);
  total.add(y.layer, y.index, -factor * a);
  total.bound.real = total.bound.real - (factor * a * b);
}

Inequality ExactRelaxation::sum(const FarkasCertificate& certificate) const {
  Inequality total;
  for (const auto& [index, weight] : std::views::zip(conjunction(), certificate.constraints)) {
    if (weight.sign() <= 0) continue;
    const Constraint& constraint = problem_.query.constraints[index];
    total.bound = total.bound + (weight * DeltaRational::upper_bound(constraint.bound, constraint.strict));
    for (const Term& term : constraint.inputs) total.add(Network::input, term.index, weight * term.coefficient);
    for (const Term& term : constraint.outputs) {
      total.add(problem_.network.output(), term.index, weight * term.coefficient);
    }
  }
  for (const auto& [cut, weight] : std::views::zip(domain_.cuts.view(), certificate.cuts)) {
    if (weight.sign() <= 0) continue;
    total.bound.real = total.bound.real - (weight * finite(cut.offset));
    for (std::size_t i = 0; i < cut.weights.size(); ++i) total.add(Network::input, i, weight * finite(cut.weights[i]));
  }
  for (const auto& [neuron, weight] : certificate.neurons) {
    const Box& z = domain_.pre_activations;
    total.bound.real = total.bound.real + (weight * finite((weight.sign() > 0 ? z.upper : z.lower)[id_of(neuron)]));
    total.add(argument_of(neuron).layer, neuron.index, weight);
  }
  for (const auto& [plane, weight] : certificate.planes) {
    if (weight.sign() > 0) add_plane(plane, weight, total);
  }
  substitute(total);
  return total;
}

void ExactRelaxation::substitute(Inequality& inequality) const {
  std::map<LayerElement, Number> kept;
  while (!inequality.terms.empty()) {
    auto last = inequality.terms.extract(std::prev(inequality.terms.end()));
    if (last.mapped().sign() != 0 && !replace(last.key(), last.mapped(), inequality)) kept.insert(std::move(last));
  }
  inequality.terms = std::move(kept);
}

// Returns false for an input or a free variable.
bool ExactRelaxation::replace(LayerElement element, const Number& coefficient, Inequality& inequality) const {
  budget_.spend();
  if (element.layer == Network::input) return false;
  const auto& operation = problem_.network[element.layer].operation;
  if (const auto* affine = std::get_if<layer::Affine>(&operation)) {
    const auto only_moves = [](const auto& term) { return std::holds_alternative<SparseMap>(term.map); };
    if (depth_ == Depth::weights && !std::ranges::all_of(affine->terms, only_moves)) return false;
    add_sum(*affine, element.index, coefficient, inequality, budget_);
    return true;
  }
  if (const auto* activation = std::get_if<layer::Activation>(&operation); activation && is_relu(*activation)) {
    const bool is_on = domain_.pre_activations.lower[id_of(element)] >= 0;
    if (!is_on && domain_.pre_activations.upper[id_of(element)] > 0) return false;
    const double slope = is_on ? 1 : slope_below_zero(*activation, element.index);
    inequality.add(activation->source, element.index, coefficient * Number(slope));
    return true;
  }
  // Of what is not piecewise linear, only an element with a single value can be expressed.
  const auto [lower, upper] = range_of(element);
  if (!lower || lower != upper) return false;
  inequality.bound.real = inequality.bound.real - (coefficient * lower->real);
  return true;
}

ExactRange ExactRelaxation::range_of(LayerElement element) const {
  if (element.layer != Network::input) {
    // A product that is no factor itself has no neuron. Its planes bound it.
    if (problem_.fused.layers[problem_.fused.layer_of[element.layer]].kind == LayerKind::product) return {};
    const auto [lower, upper] = range_after_curve(layer_of(element), element.index, domain_.pre_activations);
    return {.lower = if_finite(lower), .upper = if_finite(upper)};
  }
  const InputRange& range = problem_.query.regions[domain_.region].box[element.index];
  return {.lower = std::max(DeltaRational::lower_bound(range.lower, range.lower_strict),
                            DeltaRational{.real = Number(domain_.inputs.lower[element.index])}),
          .upper = std::min(DeltaRational::upper_bound(range.upper, range.upper_strict),
                            DeltaRational{.real = Number(domain_.inputs.upper[element.index])})};
}

bool ExactRelaxation::is_refuted_by(const FarkasCertificate& certificate) const {
  if (!is_defined(problem_.fused, domain_.pre_activations)) return false;
  const Inequality total = sum(certificate);
  DeltaRational least;
  for (const auto& [element, coefficient] : total.terms) {
    const ExactRange range = range_of(element);
    const std::optional<DeltaRational>& end = coefficient.sign() > 0 ? range.lower : range.upper;
    if (!end) return false;
    least = least + (coefficient * *end);
  }
  const auto is_empty = [&](std::uint32_t input) {
    const ExactRange range = range_of({.layer = Network::input, .index = input});
    return range.lower > range.upper;
  };
  const auto inputs = static_cast<std::uint32_t>(domain_.inputs.lower.size());
  return least > total.bound || std::ranges::any_of(std::views::iota(0U, inputs), is_empty);
}

}  // namespace nir::verifier
