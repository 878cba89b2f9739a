#include "src/verify/lower/assembler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/limits.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"

namespace nir::lowering {
namespace {

/// A folded constant spreads its error to every layer that it is a weight of.
constexpr double largest_folding_error = 0x1p-36;

std::optional<Real> value_at(const ElementCurve& curve, Real z) {
  if (curve.rule().kind == CurveKind::relu) return z * Real{.value = curve.derivative(z.value)};
  const double blur = 2 * z.error * std::abs(z.value);
  const Interval range = curve.range({.lower = z.value - blur, .upper = z.value + blur});
  const double value = curve.value(z.value);
  const double error = range.lower == range.upper ? 0 : 2 * (range.upper - range.lower) / std::abs(value);
  const bool is_accurate = error <= largest_folding_error && range.lower <= value && value <= range.upper;
  if (!is_accurate) return {};
  return Real{.value = value, .error = error};
}

}  // namespace

void Assembler::spend(std::size_t entries) {
  if (entries > limits::lowered_entries - spent_) {
    throw Error(Failure::unsupported, "limit-exceeded",
                fmt::format("the network needs more than the limit of {} elements and sparse weights (lowered_entries)",
                            limits::lowered_entries));
  }
  spent_ += entries;
}

Elements Assembler::elements_of(LayerId layer) {
  Elements elements(network_[layer].size, {.layer = static_cast<std::uint32_t>(layer)});
  for (std::uint32_t index = 0; index < elements.size(); ++index) elements[index].index = index;
  return elements;
}

LayerId Assembler::copy(std::span<const Element> elements) {
  Sums sums(*this, elements.size());
  sums.add_each(elements);
  return std::move(sums).finish_layer();
}

LayerId Assembler::gather(std::span<const Element> elements) {
  const bool fill_a_layer = is_run(elements) && network_[elements.front().layer].size == elements.size();
  return fill_a_layer ? elements.front().layer : copy(elements);
}

Elements Assembler::activate(std::span<const Element> elements, Curve curve, std::vector<double> parameters) {
  Elements constants;
  for (const Element& element : elements) {
    if (!element.is_constant() || network_.arithmetic() != Arithmetic::real) break;
    const std::optional<Real> value = value_at(ElementCurve(curve, parameters, constants.size()), element.constant);
    if (!value) break;
    constants.push_back({.constant = *value});
  }
  if (constants.size() == elements.size()) return constants;
  return elements_of(
      network_.add(layer::Activation{.source = gather(elements), .curve = curve, .parameters = std::move(parameters)}));
}

bool is_run(std::span<const Element> elements) {
  const auto breaks = [](const Element& a, const Element& b) { return a.layer != b.layer || a.index + 1 != b.index; };
  return !elements.empty() && !elements.front().is_constant() &&
         std::ranges::adjacent_find(elements, breaks) == elements.end();
}

Sums::Sums(Assembler& assembler, std::size_t rows) : assembler_(assembler), rows_(rows) { assembler_.spend(rows); }

void Sums::add(std::size_t row, const Element& element, Real weight) {
  assembler_.spend(1);
  if (element.is_constant()) weight = weight * element.constant;
  affine_.relative_error = std::max(affine_.relative_error, weight.error);
  const Entry entry{.row = static_cast<std::uint32_t>(row), .column = element.index, .weight = weight.value};
  if (!element.is_constant()) {
    entries_[element.layer].push_back(entry);
  } else if (weight.value != 0) {
    affine_.bias.resize(rows_);
    if (affine_.bias[row] == 0) {
      affine_.bias[row] = weight.value;
    } else {
      further_constants_.push_back(entry);
    }
  }
}

void Sums::add_each(std::span<const Element> elements, Real weight) {
  for (std::size_t row = 0; row < elements.size(); ++row) add(row, elements[row], weight);
}

void Sums::add_product(std::size_t row, const Element& left, const Element& right, Real weight) {
  if (right.is_constant()) {
    add(row, left, weight * right.constant);
  } else if (left.is_constant()) {
    add(row, right, weight * left.constant);
  } else {
    constexpr std::size_t entries_of_a_product = 8;
    assembler_.spend(entries_of_a_product);
    const LayerElement x{.layer = left.layer, .index = left.index};
    const LayerElement y{.layer = right.layer, .index = right.index};
    multiplications_.push_back({.row = row, .factors = {std::min(x, y), std::max(x, y)}, .weight = weight});
  }
}

void Sums::add_multiplications() {
  layer::Product product;
  Elements squared;
  std::map<std::array<LayerElement, 2>, std::size_t> positions;
  for (const Multiplication& each : multiplications_) {
    const auto [x, y] = each.factors;
    if (!positions.try_emplace(each.factors, x == y ? squared.size() : product.factors.size()).second) continue;
    if (x == y) {
      squared.push_back({.layer = x.layer, .index = x.index});
    } else {
      product.factors.push_back(each.factors);
    }
  }
  const Elements squares = assembler_.activate(squared, Curve("square"));
  const Elements products =
      product.factors.empty() ? Elements() : assembler_.elements_of(assembler_.network().add(std::move(product)));
  for (const auto& [row, factors, weight] : multiplications_) {
    add(row, (factors[0] == factors[1] ? squares : products)[positions[factors]], weight);
  }
}

void Sums::add_map(std::span<const Element> source, LinearMap map, double error) {
  constexpr std::size_t most_folded = 1 << 16;
  if (row_count(map) * source.size() <= most_folded && std::ranges::all_of(source, &Element::is_constant)) {
    for (std::size_t row = 0; row < rows_; ++row) {
      for_each_entry(map, row, [&](std::size_t column, double weight) {
        add(row, source[column], {.value = weight, .error = error});
      });
    }
    return;
  }
  affine_.terms.push_back({.source = assembler_.gather(source), .map = std::move(map)});
  affine_.relative_error = std::max(affine_.relative_error, error);
}

void Sums::add_term(LayerId source, const std::deque<Entry>& entries) {
  assembler_.spend(rows_);
  SparseMap map{.columns = assembler_.network()[source].size};
  map.row_starts.resize(rows_ + 1);
  for (const Entry& entry : entries) ++map.row_starts[entry.row];
  std::partial_sum(map.row_starts.begin(), map.row_starts.end(), map.row_starts.begin());
  // Each row is filled from its end, which leaves its counter at its start.
  map.entries.resize(entries.size());
  for (const Entry& entry : entries | std::views::reverse) {
    map.entries[--map.row_starts[entry.row]] = {.column = entry.column, .weight = entry.weight};
  }
  affine_.terms.push_back({.source = source, .map = std::move(map)});
}

LayerId Sums::finish_layer() && {
  Network& network = assembler_.network();
  add_multiplications();
  for (const auto& [source, entries] : entries_) add_term(source, entries);
  if (!further_constants_.empty()) {
    const LayerId one = network.add(1, layer::Affine{.bias = {1}});
    add_term(one, further_constants_);
  }
  return network.add(rows_, std::move(affine_));
}

std::optional<Elements> Sums::folded() const {
  if (!entries_.empty() || !affine_.terms.empty() || !multiplications_.empty() ||
      assembler_.network().arithmetic() != Arithmetic::real) {
    return {};
  }
  Elements sums(rows_);
  for (std::size_t row = 0; row < affine_.bias.size(); ++row) {
    sums[row].constant = {.value = affine_.bias[row], .error = affine_.relative_error};
  }
  for (const Entry& entry : further_constants_) {
    sums[entry.row].constant = sums[entry.row].constant + Real{.value = entry.weight, .error = affine_.relative_error};
  }
  const auto is_accurate = [](const Element& sum) {
    return std::isfinite(sum.constant.value) && sum.constant.error <= largest_folding_error;
  };
  return std::ranges::all_of(sums, is_accurate) ? std::optional(std::move(sums)) : std::nullopt;
}

Elements Sums::finish() && {
  if (std::optional<Elements> constants = folded()) return *std::move(constants);
  return assembler_.elements_of(std::move(*this).finish_layer());
}

Elements Sums::divide(std::span<const Element> dividends, std::span<const Real> divisors) && {
  bool is_exact = true;
  for (std::size_t row = 0; row < rows_; ++row) {
    const Real reciprocal = Real{.value = 1} / divisors[row];
    add(row, dividends[row], reciprocal);
    is_exact = is_exact && !dividends[row].is_constant() && divisors[row].error == 0 && std::isnormal(reciprocal.value);
  }
  if (is_exact) affine_.divisors.assign_range(divisors | std::views::transform(&Real::value));
  return std::move(*this).finish();
}

}  // namespace nir::lowering
