// Operators that are a curve, or a few of them.
#include <algorithm>
#include <array>
#include <utility>

#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/unary.hpp>

#include "src/verify/lower/arithmetic.hpp"

namespace nir::lowering {
namespace {

template <Curve curve>
Elements lower_curve(const Step& step) {
  return step.assembler().activate(step.elements(0), curve);
}

Elements divided(const Step& step, const Elements& elements, double divisor) {
  return step.sums().divide(elements, std::vector(elements.size(), Real{.value = divisor}));
}

Elements lower_elu(const Step& step) {
  return activate_with(step.assembler(), step.elements(0), Curve::elu, step.op<op::Elu>().alpha);
}

Elements lower_selu(const Step& step) {
  const auto& op = step.op<op::Selu>();
  return combine(step.assembler(),
                 {{activate_with(step.assembler(), step.elements(0), Curve::elu, op.alpha), op.gamma}});
}

std::string objection_to_celu(const Graph& /*graph*/, const Node& node) {
  return node.op.as<op::Celu>()->alpha > 0 ? "" : "its alpha is not positive";
}

Elements lower_celu(const Step& step) {
  const double alpha = step.op<op::Celu>().alpha;
  return combine(step.assembler(),
                 {{activate_with(step.assembler(), divided(step, step.elements(0), alpha), Curve::elu, 1), alpha}});
}

template <class Swish>
Elements lower_swish(const Step& step) {
  Assembler& assembler = step.assembler();
  const double alpha = step.op<Swish>().alpha;
  if (alpha == 0) return combine(assembler, {{step.elements(0), 0.5}});
  return divided(step, assembler.activate(combine(assembler, {{step.elements(0), alpha}}), Curve::swish), alpha);
}

Elements lower_gelu(const Step& step) {
  const bool exact = step.op<op::Gelu>().approximate == op::GeluApproximation::none;
  return step.assembler().activate(step.elements(0), exact ? Curve::gelu : Curve::gelu_tanh);
}

template <Curve curve>
Elements lower_biased(const Step& step) {
  if (!step.has(1)) return lower_curve<curve>(step);
  return step.assembler().activate(combine(step.assembler(), {{step.elements(0)}, {step.spread(1)}}), curve);
}

Elements lower_tan(const Step& step) {
  const Elements secant = step.assembler().activate(lower_curve<Curve::cos>(step), Curve::reciprocal);
  return multiply(step.assembler(), lower_curve<Curve::sin>(step), secant);
}

template <int sign>
Elements lower_hyperbolic(const Step& step) {
  Assembler& assembler = step.assembler();
  const Elements falling = assembler.activate(combine(assembler, {{step.elements(0), -1}}), Curve::exp);
  return combine(assembler, {{lower_curve<Curve::exp>(step), 0.5}, {falling, 0.5 * sign}});
}

Elements lower_pow(const Step& step) {
  Assembler& assembler = step.assembler();
  Elements bases = step.spread(0);
  const Elements exponents = step.spread(1);
  if (!std::ranges::all_of(exponents, [](const Element& e) { return e.is_constant() && e.constant.error == 0; })) {
    return assembler.activate(multiply(assembler, exponents, assembler.activate(bases, Curve::log)), Curve::exp);
  }
  std::vector<double> values;
  for (const Element& exponent : exponents) values.push_back(exponent.constant.value);
  const auto all_are = [&](double value) { return std::cmp_equal(std::ranges::count(values, value), values.size()); };
  if (all_are(1)) return bases;
  if (all_are(2)) return assembler.activate(bases, Curve::square);
  return assembler.activate(bases, Curve::power, std::move(values));
}

/// With `h` one beyond the threshold, `(x - bias) h` is `relu(x - threshold) + (threshold - bias) h`.
Elements beyond(const Step& step, double sign, double threshold, double bias) {
  Assembler& assembler = step.assembler();
  const Elements excess = combine(assembler, {{step.elements(0), sign}}, -threshold);
  const Elements is_beyond = assembler.activate(excess, Curve::positive);
  return combine(assembler, {{assembler.activate(excess, Curve::relu)}, {is_beyond, threshold}, {is_beyond, -bias}});
}

Elements lower_thresholded_relu(const Step& step) { return beyond(step, 1, step.op<op::ThresholdedRelu>().alpha, 0); }

std::string objection_to_shrink(const Graph& /*graph*/, const Node& node) {
  return node.op.as<op::Shrink>()->lambd >= 0 ? "" : "its lambd is negative";
}

Elements lower_shrink(const Step& step) {
  const auto& op = step.op<op::Shrink>();
  const Elements above = beyond(step, 1, op.lambd, op.bias);
  return combine(step.assembler(), {{above}, {beyond(step, -1, op.lambd, op.bias), -1}});
}

constexpr auto rules = std::to_array<Rule>({
    {&op::Sigmoid::schema, lower_curve<Curve::sigmoid>},
    {&op::Tanh::schema, lower_curve<Curve::tanh>},
    {&op::Exp::schema, lower_curve<Curve::exp>},
    {&op::Log::schema, lower_curve<Curve::log>},
    {&op::Sqrt::schema, lower_curve<Curve::sqrt>},
    {&op::Reciprocal::schema, lower_curve<Curve::reciprocal>},
    {&op::Sin::schema, lower_curve<Curve::sin>},
    {&op::Cos::schema, lower_curve<Curve::cos>},
    {&op::Atan::schema, lower_curve<Curve::atan>},
    {&op::Erf::schema, lower_curve<Curve::erf>},
    {&op::Mish::schema, lower_curve<Curve::mish>},
    {&op::Softplus::schema, lower_curve<Curve::softplus>},
    {&op::Softsign::schema, lower_curve<Curve::softsign>},
    {&op::HardSwish::schema, lower_curve<Curve::hard_swish>},
    {&op::Sign::schema, lower_curve<Curve::sign>},
    {&op::Floor::schema, lower_curve<Curve::floor>},
    {&op::Ceil::schema, lower_curve<Curve::ceil>},
    {&op::Round::schema, lower_curve<Curve::round>},
    {&op::Elu::schema, lower_elu},
    {&op::Selu::schema, lower_selu},
    {.schema = &op::Celu::schema, .lower = lower_celu, .objection = objection_to_celu},
    {&op::Swish::schema, lower_swish<op::Swish>},
    {&op::Gelu::schema, lower_gelu},
    {&op::microsoft::Gelu::schema, lower_curve<Curve::gelu>},
    {&op::microsoft::BiasGelu::schema, lower_biased<Curve::gelu>},
    {&op::microsoft::FastGelu::schema, lower_biased<Curve::gelu_tanh>},
    {&op::microsoft::QuickGelu::schema, lower_swish<op::microsoft::QuickGelu>},
    {&op::Tan::schema, lower_tan},
    {&op::Sinh::schema, lower_hyperbolic<-1>},
    {&op::Cosh::schema, lower_hyperbolic<1>},
    {&op::Pow::schema, lower_pow},
    {&op::ThresholdedRelu::schema, lower_thresholded_relu},
    {.schema = &op::Shrink::schema, .lower = lower_shrink, .objection = objection_to_shrink},
});

}  // namespace

std::span<const Rule> curve_rules() { return rules; }

}  // namespace nir::lowering
