#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <ranges>
#include <utility>

#include <nir/evaluator.hpp>
#include <nir/ops/resampling.hpp>

#include "nir/shapes/axes.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/verify/lower/rules.hpp"

// A linear Resize, one axis at a time. The nearest one only moves data.
namespace nir::lowering {
namespace {

/// Where in the operand each element along one axis of the result lies: it is what the node makes of a ramp.
std::vector<double> positions_along(const Step& step, std::size_t listed, std::int64_t from, std::int64_t to) {
  op::Resize one_axis = step.op<op::Resize>();
  one_axis.axes.clear();
  std::vector<std::optional<Tensor>> operands(3);
  operands[0] = Tensor::list(std::vector<double>(std::from_range, std::views::iota(std::int64_t{0}, from)));
  if (step.has(3) && step.setting(3).size() > 0) {
    operands.emplace_back(Tensor::list<std::int64_t>({to}));
  } else {
    operands[2] = Tensor::list<float>({step.setting(2).values<float>()[listed]});
  }
  return evaluate(one_axis, operands).front().to_reals();
}

/// How far a kernel's own positions may be from these. Where sizes are doubled or halved they are exact.
double error_of(std::span<const double> positions, std::int64_t from, Arithmetic arithmetic) {
  int exponent = 0;
  const bool is_binary =
      std::frexp(static_cast<double>(positions.size()) / static_cast<double>(from), &exponent) == 0.5;
  const auto is_short = [](double position) { return position < 0x1p14 && std::fmod(position, 0x1p-8) == 0; };
  if (is_binary && std::ranges::all_of(positions, is_short)) return 0;
  return 8 * static_cast<double>(from) * (arithmetic == Arithmetic::real ? 0x1p-53 : 0x1p-24);
}

Elements blend(Assembler& assembler, const Elements& source, const AroundAxis& around,
               std::span<const double> positions) {
  const double error = error_of(positions, around.size, assembler.network().arithmetic());
  const auto rows = static_cast<std::size_t>(around.outer * around.inner) * positions.size();
  assembler.spend(4 * rows);
  // An error in a position adds some share of the neighbours: each is multiplied by a number from -1 to 1.
  constexpr std::size_t neighbours = 3;
  const Elements units = error == 0
                             ? Elements()
                             : assembler.elements_of(assembler.network().add(
                                   neighbours * rows, layer::Affine{.noise = std::vector(neighbours * rows, 1.0)}));
  Sums sums(assembler, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::int64_t line = static_cast<std::int64_t>(row) / around.inner;
    const double position = positions[line % std::ssize(positions)];
    const auto at = [&](double index) -> const Element& {
      const std::int64_t within = std::clamp<std::int64_t>(static_cast<std::int64_t>(index), 0, around.size - 1);
      return source[((((line / std::ssize(positions)) * around.size) + within) * around.inner) +
                    (static_cast<std::int64_t>(row) % around.inner)];
    };
    const double left = std::floor(position);
    sums.add(row, at(left), Real{.value = 1} - Real{.value = position - left});
    if (position != left) sums.add(row, at(left + 1), {.value = position - left});
    for (std::size_t i = 0; error > 0 && i < neighbours; ++i) {
      sums.add_product(row, at(std::round(position) - 1 + static_cast<double>(i)), units[(neighbours * row) + i],
                       {.value = error});
    }
  }
  return std::move(sums).finish();
}

Elements lower_resize(const Step& step) {
  Extents extents = step.extents(0);
  const Extents result = step.result_extents();
  Elements elements = step.elements(0);
  for (const auto [listed, axis] :
       std::views::enumerate(axes_or_first(step.op<op::Resize>().axes, extents.size(), extents.size()))) {
    const std::vector<double> positions = positions_along(step, listed, extents[axis], result[axis]);
    if (std::ranges::equal(positions, std::views::iota(std::int64_t{0}, extents[axis]))) continue;
    elements = blend(step.assembler(), elements, AroundAxis(extents, axis), positions);
    extents[axis] = result[axis];
  }
  return elements;
}

std::string objection_to_resize(const Graph& /*graph*/, const Node& node) {
  const auto& resize = *node.op.as<op::Resize>();
  const bool is_plain = resize.mode == op::Interpolation::linear && !resize.antialias && !resize.crops() &&
                        resize.keep_aspect_ratio_policy == op::AspectRatioPolicy::stretch;
  return is_plain ? "" : "the verifier takes only nearest and linear interpolation, without antialiasing or cropping";
}

constexpr auto interpolation_table =
    std::to_array<Rule>({{&op::Resize::schema, lower_resize, Needs::exact_rest, objection_to_resize}});

}  // namespace

std::span<const Rule> interpolation_rules() { return interpolation_table; }

}  // namespace nir::lowering
