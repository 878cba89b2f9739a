#include <algorithm>
#include <array>
#include <utility>

#include <nir/ops/pooling.hpp>
#include <nir/ops/reduction.hpp>

#include "nir/shapes/axes.hpp"
#include "src/verify/lower/arithmetic.hpp"
#include "src/verify/lower/taps.hpp"

namespace nir::lowering {
namespace {

/// Groups the operand's elements by the result's, whose shape, with the reduced axes kept as ones, is `kept`.
Groups group(const Step& step, const Elements& elements, const Extents& kept) {
  const std::vector<std::size_t> targets = broadcast_positions(kept, step.extents(0));
  Groups groups(step.result_size());
  for (std::size_t i = 0; i < targets.size(); ++i) groups[targets[i]].push_back(elements[i]);
  return groups;
}

template <class Reduce>
Groups along_axes(const Step& step, const Elements& elements) {
  const std::vector<std::int64_t> axes = step.has(1) ? step.setting(1).to_integers() : std::vector<std::int64_t>();
  Extents kept = step.extents(0);
  if (axes.empty() && !step.op<Reduce>().noop_with_empty_axes) std::ranges::fill(kept, 1);
  for (const std::size_t axis : resolve_axes(axes, kept.size())) kept[axis] = 1;
  return group(step, elements, kept);
}

Groups by_channel(const Step& step) { return group(step, step.elements(0), step.result_extents()); }

template <class Pool>
Window window_of(const Step& step) {
  const auto& op = step.op<Pool>();
  return resolve_window(window_attributes(op), spatial(step.extents(0)), op.kernel_shape);
}

Groups by_window(const Step& step, const Window& window) {
  const Elements elements = step.elements(0);
  const std::size_t outputs = plane(window, &WindowAxis::output);
  const std::size_t inputs = plane(window, &WindowAxis::input);
  Groups groups(step.result_size());
  for (std::size_t position = 0; position < outputs; ++position) {
    const std::vector<Tap> taps = footprint_at(window, position).taps;
    for (std::size_t channel = 0; channel < groups.size() / outputs; ++channel) {
      step.assembler().spend(taps.size());
      for (const Tap& tap : taps) {
        groups[(channel * outputs) + position].push_back(elements[(channel * inputs) + tap.input]);
      }
    }
  }
  return groups;
}

Elements sum_of(const Step& step, const Groups& groups) { return sum_each(step.assembler(), groups); }

Elements lower_reduce_sum(const Step& step) { return sum_of(step, along_axes<op::ReduceSum>(step, step.elements(0))); }

Elements lower_reduce_mean(const Step& step) {
  return mean_each(step.assembler(), along_axes<op::ReduceMean>(step, step.elements(0)));
}

Elements lower_reduce_l1(const Step& step) {
  const Elements sizes = activate_with(step.assembler(), step.elements(0), Curve::leaky_relu, -1);
  return sum_of(step, along_axes<op::ReduceL1>(step, sizes));
}

template <class Reduce>
Elements lower_sum_of_squares(const Step& step) {
  return sum_of(step, along_axes<Reduce>(step, step.assembler().activate(step.elements(0), Curve("square"))));
}

Elements lower_reduce_l2(const Step& step) {
  return step.assembler().activate(lower_sum_of_squares<op::ReduceL2>(step), Curve("sqrt"));
}

Elements lower_reduce_log_sum(const Step& step) {
  return step.assembler().activate(sum_of(step, along_axes<op::ReduceLogSum>(step, step.elements(0))), Curve("log"));
}

Elements lower_reduce_log_sum_exp(const Step& step) {
  return log_sum_exp(step.assembler(), along_axes<op::ReduceLogSumExp>(step, step.elements(0)));
}

Elements lower_reduce_prod(const Step& step) {
  Groups groups = along_axes<op::ReduceProd>(step, step.elements(0));
  if (groups.front().empty()) return constants(groups.size(), 1);
  while (groups.front().size() > 1) {
    Groups others;
    for (Elements& group : groups) {
      if (group.size() % 2 == 1) group.push_back({.constant = {.value = 1}});
      others.emplace_back(std::from_range, std::span(group).last(group.size() / 2));
      group.resize(group.size() / 2);
    }
    groups = regrouped(multiply(step.assembler(), joined(groups), joined(others)), groups);
  }
  return joined(groups);
}

template <class Reduce, Extreme extreme>
Elements lower_reduce_extreme(const Step& step) {
  return extreme_each(step.assembler(), along_axes<Reduce>(step, step.elements(0)), extreme);
}

Elements lower_global_average_pool(const Step& step) { return mean_each(step.assembler(), by_channel(step)); }

Elements lower_global_max_pool(const Step& step) {
  return extreme_each(step.assembler(), by_channel(step), Extreme::greatest);
}

Elements lower_average_pool(const Step& step) {
  const Window window = window_of<op::AveragePool>(step);
  const Groups groups = by_window(step, window);
  if (!step.op<op::AveragePool>().count_include_pad) return mean_each(step.assembler(), groups);
  const std::size_t outputs = plane(window, &WindowAxis::output);
  std::vector<Real> counts;
  for (std::size_t row = 0; row < groups.size(); ++row) {
    counts.push_back({.value = footprint_at(window, row % outputs).padded_taps});
  }
  return step.sums().divide(sum_of(step, groups), counts);
}

Elements lower_max_pool(const Step& step) {
  return extreme_each(step.assembler(), by_window(step, window_of<op::MaxPool>(step)), Extreme::greatest);
}

Elements lower_cum_sum(const Step& step) {
  const auto& op = step.op<op::CumSum>();
  const Extents extents = step.extents(0);
  const std::size_t axis = resolve_axis(step.setting(1).to_integers().at(0), extents.size());
  const auto length = static_cast<std::size_t>(extents[axis]);
  const std::size_t stride = size_of(std::span(extents).subspan(axis + 1));
  const Elements elements = step.elements(0);
  Sums sums = step.sums();
  for (std::size_t row = 0; row < elements.size(); ++row) {
    const std::size_t index = row / stride % length;
    const std::size_t furthest = op.reverse ? length - 1 - index : index;
    for (std::size_t distance = op.exclusive ? 1 : 0; distance <= furthest; ++distance) {
      sums.add(row, elements[op.reverse ? row + (distance * stride) : row - (distance * stride)]);
    }
  }
  return std::move(sums).finish();
}

constexpr auto reduction_table = std::to_array<Rule>({
    {&op::ReduceSum::schema, lower_reduce_sum, Needs::exact_rest},
    {&op::ReduceMean::schema, lower_reduce_mean, Needs::exact_rest},
    {&op::ReduceL1::schema, lower_reduce_l1, Needs::exact_rest},
    {&op::ReduceSumSquare::schema, lower_sum_of_squares<op::ReduceSumSquare>, Needs::exact_rest},
    {&op::ReduceL2::schema, lower_reduce_l2, Needs::exact_rest},
    {&op::ReduceLogSum::schema, lower_reduce_log_sum, Needs::exact_rest},
    {&op::ReduceLogSumExp::schema, lower_reduce_log_sum_exp, Needs::exact_rest},
    {&op::ReduceProd::schema, lower_reduce_prod, Needs::exact_rest},
    {&op::ReduceMin::schema, lower_reduce_extreme<op::ReduceMin, Extreme::least>, Needs::exact_rest},
    {&op::ReduceMax::schema, lower_reduce_extreme<op::ReduceMax, Extreme::greatest>, Needs::exact_rest},
    {&op::CumSum::schema, lower_cum_sum, Needs::exact_rest},
    {&op::GlobalAveragePool::schema, lower_global_average_pool},
    {&op::GlobalMaxPool::schema, lower_global_max_pool},
    {&op::AveragePool::schema, lower_average_pool},
    {&op::MaxPool::schema, lower_max_pool},
});

}  // namespace

std::span<const Rule> reduction_rules() { return reduction_table; }

}  // namespace nir::lowering
