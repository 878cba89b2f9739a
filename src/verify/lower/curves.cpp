// Operators that are an activation, or a few of them.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/unary.hpp>

#include "src/verify/lower/arithmetic.hpp"

namespace nir::lowering {
namespace {

Elements through(const Step& step, std::string_view curve) {
  return step.assembler().activate(step.elements(0), Curve(curve));
}

Elements divided(const Step& step, const Elements& elements, double divisor) {
  return step.sums().divide(elements, std::vector(elements.size(), Real{.value = divisor}));
}

Elements lower_elu(const Step& step) {
  return activate_with(step.assembler(), step.elements(0), Curve("elu"), step.op<op::Elu>().alpha);
}

Elements lower_selu(const Step& step) {
  const auto& op = step.op<op::Selu>();
  return combine(step.assembler(),
                 {{activate_with(step.assembler(), step.elements(0), Curve("elu"), op.alpha), op.gamma}});
}

std::string objection_to_celu(const Graph& /*graph*/, const Node& node) {
  return node.op.as<op::Celu>()->alpha > 0 ? "" : "its alpha is not positive";
}

Elements lower_celu(const Step& step) {
  const double alpha = step.op<op::Celu>().alpha;
  return combine(step.assembler(),
                 {{activate_with(step.assembler(), divided(step, step.elements(0), alpha), Curve("elu"), 1), alpha}});
}

template <class Swish>
Elements lower_swish(const Step& step) {
  Assembler& assembler = step.assembler();
  const double alpha = step.op<Swish>().alpha;
  if (alpha == 0) return combine(assembler, {{step.elements(0), 0.5}});
  return divided(step, assembler.activate(combine(assembler, {{step.elements(0), alpha}}), Curve("swish")), alpha);
}

Elements lower_gelu(const Step& step) {
  return through(step, step.op<op::Gelu>().approximate == op::GeluApproximation::none ? "gelu" : "gelu_tanh");
}

Elements biased_through(const Step& step, std::string_view curve) {
  if (!step.has(1)) return through(step, curve);
  return step.assembler().activate(combine(step.assembler(), {{step.elements(0)}, {step.spread(1)}}), Curve(curve));
}

Elements lower_tan(const Step& step) {
  const Elements secant = step.assembler().activate(through(step, "cos"), Curve("reciprocal"));
  return multiply(step.assembler(), through(step, "sin"), secant);
}

template <int sign>
Elements lower_hyperbolic(const Step& step) {
  Assembler& assembler = step.assembler();
  const Elements falling = assembler.activate(combine(assembler, {{step.elements(0), -1}}), Curve("exp"));
  return combine(assembler, {{through(step, "exp"), 0.5}, {falling, 0.5 * sign}});
}

Elements lower_pow(const Step& step) {
  Assembler& assembler = step.assembler();
  Elements bases = step.spread(0);
  const Elements exponents = step.spread(1);
  if (!std::ranges::all_of(exponents, [](const Element& e) { return e.is_constant() && e.constant.error == 0; })) {
    return assembler.activate(multiply(assembler, exponents, assembler.activate(bases, Curve("log"))), Curve("exp"));
  }
  std::vector<double> values;
  for (const Element& exponent : exponents) values.push_back(exponent.constant.value);
  const auto all_are = [&](double value) { return std::cmp_equal(std::ranges::count(values, value), values.size()); };
  if (all_are(1)) return bases;
  if (all_are(2)) return assembler.activate(bases, Curve("square"));
  return assembler.activate(bases, Curve("power"), std::move(values));
}

/// With `h = [x > threshold]`, `(x - bias) h = relu(x - threshold) + (threshold - bias) h`.
Elements beyond(const Step& step, double sign, double threshold, double bias) {
  Assembler& assembler = step.assembler();
  const Elements excess = combine(assembler, {{step.elements(0), sign}}, -threshold);
  const Elements is_beyond = assembler.activate(excess, Curve("positive"));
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

constexpr auto curve_table = std::to_array<Rule>({
    {&op::Sigmoid::schema, [](const Step& step) { return through(step, "sigmoid"); }},
    {&op::Tanh::schema, [](const Step& step) { return through(step, "tanh"); }},
    {&op::Exp::schema, [](const Step& step) { return through(step, "exp"); }},
    {&op::Log::schema, [](const Step& step) { return through(step, "log"); }},
    {&op::Sqrt::schema, [](const Step& step) { return through(step, "sqrt"); }},
    {&op::Reciprocal::schema, [](const Step& step) { return through(step, "reciprocal"); }},
    {&op::Sin::schema, [](const Step& step) { return through(step, "sin"); }},
    {&op::Cos::schema, [](const Step& step) { return through(step, "cos"); }},
    {&op::Atan::schema, [](const Step& step) { return through(step, "atan"); }},
    {&op::Asinh::schema, [](const Step& step) { return through(step, "asinh"); }},
    {&op::Erf::schema, [](const Step& step) { return through(step, "erf"); }},
    {&op::Mish::schema, [](const Step& step) { return through(step, "mish"); }},
    {&op::Softplus::schema, [](const Step& step) { return through(step, "softplus"); }},
    {&op::Softsign::schema, [](const Step& step) { return through(step, "softsign"); }},
    {&op::HardSwish::schema, [](const Step& step) { return through(step, "hard_swish"); }},
    {&op::Sign::schema, [](const Step& step) { return through(step, "sign"); }},
    {&op::Floor::schema, [](const Step& step) { return through(step, "floor"); }},
    {&op::Ceil::schema, [](const Step& step) { return through(step, "ceil"); }},
    {&op::Round::schema, [](const Step& step) { return through(step, "round"); }},
    {&op::Elu::schema, lower_elu},
    {&op::Selu::schema, lower_selu},
    {.schema = &op::Celu::schema, .lower = lower_celu, .objection = objection_to_celu},
    {&op::Swish::schema, lower_swish<op::Swish>},
    {&op::Gelu::schema, lower_gelu},
    {&op::microsoft::Gelu::schema, [](const Step& step) { return through(step, "gelu"); }},
    {&op::microsoft::BiasGelu::schema, [](const Step& step) { return biased_through(step, "gelu"); }},
    {&op::microsoft::FastGelu::schema, [](const Step& step) { return biased_through(step, "gelu_tanh"); }},
    {&op::microsoft::QuickGelu::schema, lower_swish<op::microsoft::QuickGelu>},
    {&op::Tan::schema, lower_tan},
    {&op::Sinh::schema, lower_hyperbolic<-1>},
    {&op::Cosh::schema, lower_hyperbolic<1>},
    {&op::Pow::schema, lower_pow},
    {&op::ThresholdedRelu::schema, lower_thresholded_relu},
    {.schema = &op::Shrink::schema, .lower = lower_shrink, .objection = objection_to_shrink},
});

}  // namespace

std::span<const Rule> curve_rules() { return curve_table; }

}  // namespace nir::lowering
