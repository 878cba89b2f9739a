#include "nir/shapes/einsum.hpp"

#include <array>
#include <map>
#include <ranges>
#include <utility>

#include <nir/ops/linear.hpp>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {
namespace {

struct Counter {
  std::size_t index = 0;
  std::size_t extent = 1;
};

/// One counter for each label.
using Counters = std::map<std::size_t, Counter>;

/// Steps to the next combination of indices. False after the last.
bool advance(Counters& counters) {
  for (Counter& counter : counters | std::views::values) {
    if (++counter.index < counter.extent) return true;
    counter.index = 0;
  }
  return false;
}

std::size_t position_of(const Counters& counters, const EinsumEquation::Labels& labels, const Extents& extents) {
  std::size_t position = 0;
  for (const auto [label, signed_extent] : std::views::zip(labels, extents)) {
    const auto extent = static_cast<std::size_t>(signed_extent);
    position = (position * extent) + (counters.at(label).index % extent);  // An extent of 1 broadcasts.
  }
  return position;
}

}  // namespace

Elements lower_einsum(const Step& step) {
  std::vector<Extents> extents;
  std::vector<std::size_t> ranks;
  std::vector<Elements> operands;
  for (std::size_t operand = 0; operand < step.operand_count(); ++operand) {
    ranks.push_back(extents.emplace_back(step.extents(operand)).size());
    if (operands.emplace_back(step.elements(operand)).empty()) return Elements(step.result_size());
  }
  const EinsumEquation equation(step.op<op::Einsum>().equation, ranks);
  Counters counters;
  for (const auto& [labels, shape] : std::views::zip(equation.operands, extents)) {
    for (const auto [label, extent] : std::views::zip(labels, shape)) {
      if (Counter& counter = counters[label]; extent != 1) counter.extent = static_cast<std::size_t>(extent);
    }
  }

  const Extents result = step.result_extents();
  Sums sums = step.sums();
  for (bool more = true; more; more = advance(counters)) {
    std::array variables{Element{.constant = {.value = 1}}, Element{.constant = {.value = 1}}};
    Real weight{.value = 1};
    for (const auto& [labels, shape, elements] : std::views::zip(equation.operands, extents, operands)) {
      const Element& factor = elements[position_of(counters, labels, shape)];
      if (factor.is_constant()) {
        weight = weight * factor.constant;
      } else {
        variables[variables[0].is_constant() ? 0 : 1] = factor;
      }
    }
    sums.add_product(position_of(counters, equation.result, result), variables[0], variables[1], weight);
  }
  return std::move(sums).finish();
}

}  // namespace nir::lowering
