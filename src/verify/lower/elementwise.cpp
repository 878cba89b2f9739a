#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/unary.hpp>

#include "src/verify/lower/arithmetic.hpp"

namespace nir::lowering {
namespace {

constexpr Real one{.value = 1};

Elements lower_unchanged(const Step& step) { return step.elements(0); }

Elements weighted_sum(const Step& step, Real first, Real rest) {
  Sums sums = step.sums();
  for (std::size_t operand = 0; operand < step.operand_count(); ++operand) {
    sums.add_each(step.spread(operand), operand == 0 ? first : rest);
  }
  return std::move(sums).finish();
}

Elements lower_sum(const Step& step) { return weighted_sum(step, one, one); }

/// A mask of infinities decides its elements, which must not become weights of a layer.
Elements lower_add(const Step& step) {
  std::array summands{step.spread(0), step.spread(1)};
  std::vector<std::pair<std::size_t, Element>> decided;
  for (std::size_t i = 0; i < summands[0].size(); ++i) {
    const double constant = summands[0][i].constant.value + summands[1][i].constant.value;
    if (!std::isinf(constant)) continue;
    decided.emplace_back(i, Element{.constant = {.value = constant}});
    for (Elements& summand : summands) summand[i].constant = {};
  }
  Elements result = combine(step.assembler(), {{summands[0]}, {summands[1]}});
  for (const auto& [position, element] : decided) result[position] = element;
  return result;
}

Elements lower_sub(const Step& step) { return weighted_sum(step, one, -one); }
Elements lower_neg(const Step& step) { return weighted_sum(step, -one, {}); }

Elements lower_mean(const Step& step) {
  const std::vector counts(step.result_size(), Real{.value = static_cast<double>(step.operand_count())});
  return step.sums().divide(lower_sum(step), counts);
}

Elements lower_mul(const Step& step) { return multiply(step.assembler(), step.spread(0), step.spread(1)); }

Elements lower_div(const Step& step) {
  const Elements operand = step.elements(1);
  const bool is_constant = std::ranges::all_of(operand, &Element::is_constant);
  const Elements source = is_constant ? operand : step.assembler().activate(operand, Curve("reciprocal"));
  Elements spread;
  for (const std::size_t position : broadcast_positions(step.extents(1), step.result_extents())) {
    spread.push_back(source[position]);
  }
  if (!is_constant) return multiply(step.assembler(), step.spread(0), spread);
  return step.sums().divide(step.spread(0),
                            std::vector(std::from_range, spread | std::views::transform(&Element::constant)));
}

std::string objection_to_training(const Graph& /*graph*/, const Node& node) {
  return node.op.as<op::BatchNormalization>()->training_mode ? "it is in training mode" : "";
}

/// The mean is taken away in a layer of its own: folded into the shift, it could cancel.
Elements lower_batch_normalization(const Step& step) {
  const Elements centred = combine(step.assembler(), {{step.elements(0)}, {step.spread_channels(3), -1}});

  const Real epsilon{.value = step.op<op::BatchNormalization>().epsilon};
  const Elements scale = step.spread_channels(1);
  const Elements variance = step.spread_channels(4);
  Assembler& assembler = step.assembler();
  if (!std::ranges::all_of(scale, &Element::is_constant) || !std::ranges::all_of(variance, &Element::is_constant)) {
    const Elements deviation = assembler.activate(combine(assembler, {{variance}}, epsilon.value), Curve("sqrt"));
    const Elements factor = multiply(assembler, scale, assembler.activate(deviation, Curve("reciprocal")));
    return combine(assembler, {{multiply(assembler, centred, factor)}, {step.spread_channels(2)}});
  }
  Sums sums = step.sums();
  for (std::size_t i = 0; i < centred.size(); ++i) {
    sums.add(i, centred[i], scale[i].constant / sqrt(variance[i].constant + epsilon));
  }
  sums.add_each(step.spread_channels(2));
  return std::move(sums).finish();
}

Elements lower_relu(const Step& step) { return step.assembler().activate(step.elements(0), Curve::relu); }

Elements leaky(const Step& step, double slope) {
  return activate_with(step.assembler(), step.elements(0), Curve::leaky_relu, slope);
}

Elements lower_leaky_relu(const Step& step) { return leaky(step, step.op<op::LeakyRelu>().alpha); }
Elements lower_abs(const Step& step) { return leaky(step, -1); }

Elements lower_prelu(const Step& step) {
  std::vector<double> slopes;
  for (const Element& slope : step.spread(1)) slopes.push_back(slope.constant.value);
  return step.assembler().activate(step.elements(0), Curve::leaky_relu, std::move(slopes));
}

void join(Groups& groups, const Step& step, const Elements& members) {
  step.assembler().spend(members.size());
  groups.resize(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) groups[i].push_back(members[i]);
}

template <Extreme extreme>
Elements lower_extreme(const Step& step) {
  Groups groups;
  for (std::size_t operand = 0; operand < step.operand_count(); ++operand) join(groups, step, step.spread(operand));
  return extreme_each(step.assembler(), std::move(groups), extreme);
}

Elements limit(const Step& step, const Elements& values, const Element& bound, Extreme extreme) {
  Groups groups;
  join(groups, step, values);
  join(groups, step, Elements(values.size(), bound));
  return extreme_each(step.assembler(), std::move(groups), extreme);
}

Elements lower_clip(const Step& step) {
  Elements result = step.elements(0);
  if (step.has(1)) result = limit(step, result, step.elements(1).at(0), Extreme::greatest);
  if (step.has(2)) result = limit(step, result, step.elements(2).at(0), Extreme::least);
  return result;
}

Elements lower_hard_sigmoid(const Step& step) {
  const auto& op = step.op<op::HardSigmoid>();
  const Elements line = combine(step.assembler(), {{step.elements(0), op.alpha}}, op.beta);
  const Elements rectified = step.assembler().activate(line, Curve::relu);
  return limit(step, rectified, {.constant = one}, Extreme::least);
}

constexpr auto elementwise_table = std::to_array<Rule>({
    {&op::Add::schema, lower_add},
    {&op::Sum::schema, lower_sum},
    {&op::Sub::schema, lower_sub},
    {&op::Neg::schema, lower_neg},
    {&op::Mean::schema, lower_mean},
    {&op::Mul::schema, lower_mul},
    {&op::Div::schema, lower_div},
    {&op::BatchNormalization::schema, lower_batch_normalization, Needs::nothing, objection_to_training},
    {&op::Dropout::schema, lower_unchanged},
    {&op::Relu::schema, lower_relu},
    {&op::LeakyRelu::schema, lower_leaky_relu},
    {&op::PRelu::schema, lower_prelu, Needs::exact_rest},
    {&op::Abs::schema, lower_abs},
    {&op::Clip::schema, lower_clip},
    {&op::HardSigmoid::schema, lower_hard_sigmoid},
    {&op::Min::schema, lower_extreme<Extreme::least>},
    {&op::Max::schema, lower_extreme<Extreme::greatest>},
});

}  // namespace

std::span<const Rule> elementwise_rules() { return elementwise_table; }

}  // namespace nir::lowering
