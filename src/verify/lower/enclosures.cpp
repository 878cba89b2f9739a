#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include <nir/ops/enclosure.hpp>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {
namespace {

Elements lower_noise(const Step& step) {
  Assembler& assembler = step.assembler();
  const Elements radii = step.spread(1);
  if (std::ranges::all_of(radii, &Element::is_constant)) {
    const auto magnitude = [](const Element& radius) {
      return std::abs(radius.constant.value) * (1 + (2 * radius.constant.error));
    };
    const LayerId noisy = assembler.copy(step.elements(0));
    assembler.network().add_noise(noisy, std::vector(std::from_range, radii | std::views::transform(magnitude)));
    return assembler.elements_of(noisy);
  }
  // A radius that varies is multiplied by a free variable in [-1, 1].
  const Elements units = assembler.elements_of(
      assembler.network().add(radii.size(), layer::Affine{.noise = std::vector(radii.size(), 1.0)}));
  Sums sums = step.sums();
  sums.add_each(step.elements(0));
  for (std::size_t i = 0; i < radii.size(); ++i) sums.add_product(i, radii[i], units[i]);
  return std::move(sums).finish();
}

constexpr auto enclosure_table = std::to_array<Rule>({
    {&op::Noise::schema, lower_noise},
    {.schema = &op::Enclosed::schema,
     .lower = [](const Step& step) { return step.elements(1); },
     .takes_any_number = true},
});

}  // namespace

std::span<const Rule> enclosure_rules() { return enclosure_table; }

}  // namespace nir::lowering
