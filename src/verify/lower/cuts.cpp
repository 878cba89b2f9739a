#include "src/verify/lower/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "src/verify/lower/arithmetic.hpp"
#include "src/verify/lower/error_rules.hpp"
#include "src/verify/lower/execution.hpp"

namespace nir::lowering {

double between_values(double cut, ElementType type) {
  constexpr float largest = std::numeric_limits<float>::max();
  if (std::isnan(cut)) return std::numeric_limits<double>::infinity();
  if (is_integer(type)) return std::floor(cut) + 0.5;
  if (type != ElementType::float32) return cut;
  if (cut >= largest || cut < -largest) return std::copysign(std::numeric_limits<double>::infinity(), cut);
  const auto nearest = static_cast<float>(cut);
  const double middle = std::midpoint<double>(nearest, std::nextafter(nearest, nearest > cut ? -largest : largest));
  // The attack rounds it to float32, and must then get the lower of the two.
  return std::nextafter(middle, -std::numeric_limits<double>::infinity());
}

Elements above(Assembler& assembler, std::span<const Element> elements, std::span<const double> cuts) {
  Elements compared;
  Elements limits;
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    if (std::isinf(cuts[i])) continue;
    compared.push_back(elements[i]);
    limits.push_back({.constant = {.value = cuts[i]}});
  }
  Elements steps;
  if (!compared.empty()) steps = assembler.activate(combine(assembler, {{compared}, {limits, -1}}), Curve("positive"));
  Elements result;
  for (auto step = steps.begin(); const double cut : cuts) {
    result.push_back(std::isinf(cut) ? Element{.constant = {.value = cut < 0 ? 1.0 : 0.0}} : *step++);
  }
  return result;
}

Elements rounded_sums(const Step& step, Sums sums, std::size_t roundings) {
  if (roundings == 0) return std::move(sums).finish();
  Assembler& assembler = step.assembler();
  const LayerId layer = std::move(sums).finish_layer();
  // Twice the first order is more than all orders, as long as it is below one.
  const double share = 2 * static_cast<double>(roundings) * roundoff_of(step.result_type());
  assembler.network().set_rounding(layer, {.relative = std::min(share, 1.0), .ceiling = share > 1 ? 1 : usual_ceiling});
  return assembler.elements_of(layer);
}

}  // namespace nir::lowering
