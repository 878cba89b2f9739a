#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>
#include <utility>

#include <nir/ops/normalization.hpp>

#include "nir/shapes/axes.hpp"
#include "src/verify/lower/arithmetic.hpp"
#include "src/verify/lower/codes.hpp"

namespace nir::lowering {
namespace {

/// Up to this length, softmax is `1 / sum_j exp(x_j - x_i)`. That gives tighter bounds, but has quadratic size.
constexpr std::size_t longest_by_pairs = 10;

/// A score whose constant part lies this far below another's is taken for one that a mask has switched off.
constexpr double depth_of_a_mask = 500;

double constant_part(Assembler& assembler, const Element& element) {
  if (element.is_constant()) return element.constant.value;
  const auto* affine = std::get_if<layer::Affine>(&assembler.network()[element.layer].operation);
  return affine == nullptr || affine->bias.empty() ? 0 : affine->bias[element.index];
}

Groups unmasked(Assembler& assembler, Groups lines) {
  for (Elements& line : lines) {
    double highest = -HUGE_VAL;
    for (const Element& score : line) highest = std::max(highest, constant_part(assembler, score));
    std::erase_if(line,
                  [&](const Element& score) { return constant_part(assembler, score) < highest - depth_of_a_mask; });
  }
  return lines;
}

/// The exponentials of some scores, less a pivot that keeps them in range.
struct Exponentials {
  Elements pivots;  ///< One for each line.
  Elements values;  ///< The lines, joined.
  Elements sums;
};

Exponentials exponentials_of(Assembler& assembler, const Groups& lines) {
  Exponentials result{.pivots = mean_each(assembler, unmasked(assembler, lines))};
  const Elements scores = joined(lines);
  const Elements pivots = repeated(result.pivots, lines);
  const auto is_kept = [&](std::size_t i) { return scores[i].constant.value != -HUGE_VAL; };
  const std::vector<std::size_t> kept(std::from_range,
                                      std::views::iota(0UZ, scores.size()) | std::views::filter(is_kept));
  Sums shifted(assembler, kept.size());
  for (std::size_t row = 0; row < kept.size(); ++row) {
    shifted.add(row, scores[kept[row]]);
    shifted.add(row, pivots[kept[row]], {.value = -1});
  }
  const Elements values = assembler.activate(std::move(shifted).finish(), Curve("exp"));
  result.values.resize(scores.size());
  for (std::size_t row = 0; row < kept.size(); ++row) result.values[kept[row]] = values[row];
  result.sums = sum_each(assembler, regrouped(result.values, lines));
  return result;
}

bool suits_pairs(Assembler& assembler, const Groups& lines) {
  const std::size_t length = lines.front().size();
  return length > 1 && length <= longest_by_pairs && joined(unmasked(assembler, lines)).size() == length * lines.size();
}

/// For each score, the sum over its line of `exp(other - score)`.
Elements sums_by_pairs(Assembler& assembler, const Groups& lines) {
  Groups others;
  Elements own;
  for (const Elements& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      Elements& rest = others.emplace_back(line);
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(i));
      own.push_back(line[i]);
    }
  }
  const Elements leads = combine(assembler, {{joined(others)}, {repeated(own, others), -1}});
  return sum_each(assembler, regrouped(assembler.activate(leads, Curve("exp")), others), 1);
}

Elements softmax(Assembler& assembler, const Groups& lines) {
  if (suits_pairs(assembler, lines)) return assembler.activate(sums_by_pairs(assembler, lines), Curve("reciprocal"));
  const Exponentials exponentials = exponentials_of(assembler, lines);
  return multiply(assembler, exponentials.values,
                  repeated(assembler.activate(exponentials.sums, Curve("reciprocal")), lines));
}

Elements log_softmax(Assembler& assembler, const Groups& lines) {
  if (suits_pairs(assembler, lines)) {
    return combine(assembler, {{assembler.activate(sums_by_pairs(assembler, lines), Curve("log")), -1}});
  }
  return combine(assembler, {{joined(lines)}, {repeated(log_sum_exp(assembler, lines), lines), -1}});
}

template <class Op, Elements (*normalize)(Assembler&, const Groups&)>
Elements lower_along_axis(const Step& step) {
  const Extents extents = step.extents(0);
  const std::size_t axis = resolve_axis(step.op<Op>().axis, extents.size());
  return from_lines(normalize(step.assembler(), lines_along(step.elements(0), extents, axis)), extents, axis);
}

Groups runs_of(std::span<const Element> elements, std::size_t count) {
  return lines_along(elements, {static_cast<std::int64_t>(count), static_cast<std::int64_t>(elements.size() / count)},
                     1);
}

/// A kernel may compute a variance as `E[x^2] - E[x]^2`, whose error is proportional to `E[x]^2`.
Elements as_in_one_pass(Assembler& assembler, const Elements& variances, const Elements& means, std::size_t length) {
  if (means.empty() || assembler.network().arithmetic() == Arithmetic::real) return variances;
  const double share = 4 * static_cast<double>(length + 4) * float32_roundoff;
  return with_error_of(assembler, variances, assembler.activate(means, Curve("square")), share);
}

Elements divide_by_rms(Assembler& assembler, const Groups& groups, double epsilon, const Elements& means = {}) {
  const Elements elements = joined(groups);
  const Elements squares =
      as_in_one_pass(assembler, mean_each(assembler, regrouped(assembler.activate(elements, Curve("square")), groups)),
                     means, groups.front().size());
  const Elements factors = activate_with(assembler, combine(assembler, {{squares}}, epsilon), Curve("power"), -0.5);
  return multiply(assembler, elements, repeated(factors, groups));
}

Elements standardize(Assembler& assembler, const Groups& groups, double epsilon) {
  const Elements means = mean_each(assembler, groups);
  const Elements centred = combine(assembler, {{joined(groups)}, {repeated(means, groups), -1}});
  return divide_by_rms(assembler, regrouped(centred, groups), epsilon, means);
}

Groups from_axis(const Step& step, std::span<const Element> elements, std::int64_t axis) {
  const Extents extents = step.extents(0);
  return runs_of(elements, size_of(std::span(extents).first(resolve_axis(axis, extents.size()))));
}

/// The scale is the operand at `scale`, and the bias, if any, is the next.
Elements scale_and_shift(const Step& step, const Elements& elements, std::size_t scale) {
  Elements scaled = multiply(step.assembler(), elements, step.spread(scale));
  return step.has(scale + 1) ? combine(step.assembler(), {{scaled}, {step.spread(scale + 1)}}) : scaled;
}

Elements lower_layer_normalization(const Step& step) {
  const auto& op = step.op<op::LayerNormalization>();
  return scale_and_shift(step, standardize(step.assembler(), from_axis(step, step.elements(0), op.axis), op.epsilon),
                         1);
}

Elements lower_rms_normalization(const Step& step) {
  const auto& op = step.op<op::RMSNormalization>();
  return scale_and_shift(step, divide_by_rms(step.assembler(), from_axis(step, step.elements(0), op.axis), op.epsilon),
                         1);
}

Elements normalize_groups(const Step& step, std::int64_t groups, double epsilon) {
  Assembler& assembler = step.assembler();
  const Groups runs = runs_of(step.elements(0), static_cast<std::size_t>(step.extents(0)[0] * groups));
  const Elements scaled = multiply(assembler, standardize(assembler, runs, epsilon), step.spread_channels(1));
  return combine(assembler, {{scaled}, {step.spread_channels(2)}});
}

Elements lower_group_normalization(const Step& step) {
  const auto& op = step.op<op::GroupNormalization>();
  return normalize_groups(step, op.num_groups, op.epsilon);
}

Elements lower_instance_normalization(const Step& step) {
  return normalize_groups(step, step.extents(0)[1], step.op<op::InstanceNormalization>().epsilon);
}

constexpr auto normalization_table = std::to_array<Rule>({
    {&op::Softmax::schema, lower_along_axis<op::Softmax, softmax>},
    {&op::LogSoftmax::schema, lower_along_axis<op::LogSoftmax, log_softmax>},
    {&op::LayerNormalization::schema, lower_layer_normalization},
    {&op::RMSNormalization::schema, lower_rms_normalization},
    {&op::GroupNormalization::schema, lower_group_normalization},
    {&op::InstanceNormalization::schema, lower_instance_normalization},
});

}  // namespace

Elements log_sum_exp(Assembler& assembler, const Groups& groups) {
  const Exponentials exponentials = exponentials_of(assembler, groups);
  return combine(assembler, {{assembler.activate(exponentials.sums, Curve("log"))}, {exponentials.pivots}});
}

std::span<const Rule> normalization_rules() { return normalization_table; }

}  // namespace nir::lowering
