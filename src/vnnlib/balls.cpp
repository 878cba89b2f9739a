#include "src/vnnlib/balls.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/vnnlib.hpp>

namespace nir {
namespace {

Number absolute_value(const Number& number) { return number.sign() < 0 ? -number : number; }

}  // namespace

bool Ball::contains(std::span<const double> inputs) const {
  Number sum;
  for (const auto& [input, centre, weight] : axes) {
    if (!std::isfinite(inputs[input])) return false;
    const Number change = absolute_value(Number(inputs[input]) - centre);
    if (change.sign() == 0) continue;
    sum = sum + (norm == Norm::l0 ? weight : weight * (norm == Norm::l1 ? change : change * change));
  }
  return strict ? sum < limit : sum <= limit;
}

std::optional<Ball> ball_around(std::span<const double> centre, std::span<const Number> radii, Norm norm) {
  if (norm == Norm::infinity) return std::nullopt;
  const auto power = [norm](const Number& radius) { return norm == Norm::l2 ? radius * radius : radius; };
  const bool is_shared = radii.size() == 1;
  Ball ball{.norm = norm, .limit = is_shared ? power(radii.front()) : Number(1.0)};
  for (std::uint32_t input = 0; input < centre.size(); ++input) {
    if (!is_shared && radii[input].sign() == 0) continue;  // Its box holds it still.
    ball.axes.push_back({.input = input,
                         .centre = Number(centre[input]),
                         .weight = is_shared ? Number(1.0) : Number(1.0) / power(radii[input])});
  }
  return ball;
}

Norm norm_named(std::string_view name) {
  if (name.empty() || name == "inf") return Norm::infinity;
  if (name == "2") return Norm::l2;
  if (name == "1") return Norm::l1;
  if (name == "0") return Norm::l0;
  throw Error(Failure::usage, "usage", fmt::format(R"(the norm is "inf", 2, 1 or 0, not "{}")", name));
}

namespace vnnlib {

std::optional<Ball> as_l2_ball(std::span<const Summand> sum, const Monomials& monomials) {
  std::map<std::uint32_t, Ball::Axis> axes;
  Ball ball{.norm = Norm::l2};
  // Products come after the inputs, so from the end each square is met before its linear term.
  for (const auto& [variable, coefficient] : sum | std::views::reverse) {
    if (variable.side == Side::constant) {
      ball.limit = -coefficient;
    } else if (variable.side == Side::input) {
      const auto found = axes.find(variable.index);
      if (found == axes.end()) return std::nullopt;
      Ball::Axis& axis = found->second;
      axis.centre = coefficient / (Number(-2.0) * axis.weight);
      ball.limit = ball.limit + (axis.weight * axis.centre * axis.centre);
    } else {
      if (variable.side != Side::output || coefficient.sign() < 0) return std::nullopt;
      const std::vector<Variable> factors = monomials.factors_of(variable);
      if (factors.size() != 2 || factors[0] != factors[1] || factors[0].side != Side::input) return std::nullopt;
      axes[factors[0].index] = {.input = factors[0].index, .weight = coefficient};
    }
  }
  ball.axes.assign_range(axes | std::views::values);
  return ball.axes.empty() ? std::nullopt : std::optional(std::move(ball));
}

std::optional<Ball> as_l1_ball(std::span<const Summand> sum, std::span<const std::vector<Summand>> operands) {
  Ball ball{.norm = Norm::l1};
  for (const auto& [variable, coefficient] : sum) {
    if (variable.side == Side::constant) {
      ball.limit = -coefficient;
      continue;
    }
    if (variable.side != Side::magnitude || coefficient.sign() < 0) return std::nullopt;
    const std::vector<Summand>& operand = operands[variable.index];
    const Summand& term = operand.front();
    if (term.variable.side != Side::input || operand.size() != (operand.back().is_constant() ? 2 : 1)) {
      return std::nullopt;
    }
    ball.axes.push_back({.input = term.variable.index,
                         .centre = operand.size() == 2 ? -operand.back().coefficient / term.coefficient : Number(),
                         .weight = coefficient * absolute_value(term.coefficient)});
  }
  std::ranges::sort(ball.axes, {}, &Ball::Axis::input);
  const bool repeats = std::ranges::adjacent_find(ball.axes, {}, &Ball::Axis::input) != ball.axes.end();
  return repeats || ball.axes.empty() ? std::nullopt : std::optional(std::move(ball));
}

void add_box_around(const Ball& ball, Formula& formula) {
  if (ball.limit.sign() < (ball.strict ? 1 : 0)) {
    formula.close(formula.open(Formula::Kind::any));
    return;
  }
  for (const auto& [input, centre, weight] : ball.axes) {
    Number reach = ball.limit / weight;
    if (ball.norm == Norm::l2) {
      const double root = std::sqrt(reach.rounded_up());
      if (!std::isfinite(root)) continue;
      const bool is_enough = Number(root) * Number(root) >= reach;
      reach = Number(is_enough ? root : std::nextafter(root, std::numeric_limits<double>::infinity()));
    }
    formula.add_bound({.value = centre - reach, .input = input, .upper = false});
    formula.add_bound({.value = centre + reach, .input = input, .upper = true});
  }
}

}  // namespace vnnlib
}  // namespace nir
