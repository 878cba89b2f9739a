// Comparisons, choices and casts. A truth value is zero or one.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/ops/binary.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/unary.hpp>

#include "nir/shapes/axes.hpp"
#include "src/verify/lower/arithmetic.hpp"
#include "src/verify/lower/execution.hpp"
#include "src/verify/lower/static_range.hpp"

namespace nir::lowering {
namespace {

ElementType operand_type(const Graph& graph, const Node& node) { return graph.type(node.inputs.front()).element; }

/// Integers are compared at a half, where rounding cannot blur a tie.
Elements exceeds(const Step& step, const Elements& left, const Elements& right) {
  const double margin = is_float(operand_type(step.graph(), step.node())) ? 0 : 0.5;
  return step.assembler().activate(combine(step.assembler(), {{left}, {right, -1}}, -margin), Curve("positive"));
}

Elements differs(const Step& step, const Elements& a, const Elements& b) {
  const Elements above = exceeds(step, a, b);
  return combine(step.assembler(), {{above}, {exceeds(step, b, a)}});
}

Elements negated(const Step& step, const Elements& truths) { return combine(step.assembler(), {{truths, -1}}, 1); }

template <std::size_t first>
Elements lower_exceeds(const Step& step) {
  return exceeds(step, step.spread(first), step.spread(1 - first));
}

template <std::size_t first>
Elements lower_at_most(const Step& step) {
  return negated(step, lower_exceeds<first>(step));
}

Elements lower_equal(const Step& step) { return negated(step, differs(step, step.spread(0), step.spread(1))); }
Elements lower_not(const Step& step) { return negated(step, step.elements(0)); }

/// And, Or and Xor are `sum * (a + b) + both * a b`.
template <int sum, int both>
Elements lower_connective(const Step& step) {
  Assembler& assembler = step.assembler();
  const Elements a = step.spread(0);
  const Elements b = step.spread(1);
  const Elements product = assembler.activate(combine(assembler, {{a}, {b}}, -1), Curve::relu);
  return combine(assembler, {{a, sum}, {b, sum}, {product, both}});
}

Elements lower_where(const Step& step) {
  return select(step.assembler(), step.spread(0), step.spread(1), step.spread(2));
}

std::string objection_to_cast(const Graph& graph, const Node& node) {
  const ElementType from = operand_type(graph, node);
  const ElementType to = graph.type(node.outputs.front()).element;
  if (from == to) return {};
  if (is_float(to)) return bit_width(to) < 32 ? fmt::format("it rounds to {}", to_string(to)) : "";
  if (is_integer(from) && is_integer(to) && !is_integer_arithmetic(graph, node)) return "it may wrap";
  return is_integer(to) || to == ElementType::boolean ? "" : fmt::format("it gives {}", to_string(to));
}

Elements lower_cast(const Step& step) {
  const ElementType from = operand_type(step.graph(), step.node());
  const ElementType to = step.result_type();
  Elements elements = step.elements(0);
  if (is_float(to) || from == to || from == ElementType::boolean || is_integer_arithmetic(step.graph(), step.node())) {
    return elements;
  }
  if (to == ElementType::boolean) return differs(step, elements, constants(elements.size(), 0));
  // What does not fit the type is left undefined.
  const double count = std::ldexp(1.0, bit_width(to));
  const double lowest = is_unsigned(to) ? 0 : -count / 2;
  std::vector<double> limits;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    limits.insert(limits.end(), {std::nextafter(lowest - 1, 0), std::nextafter(lowest + count, 0)});
  }
  return step.assembler().activate(elements, Curve("trunc"), std::move(limits));
}

/// ArgMax or ArgMin, as a tournament between neighbours in which each winner brings its position along.
template <class Op, Extreme extreme>
Elements lower_position_of(const Step& step) {
  Assembler& assembler = step.assembler();
  const Op& op = step.op<Op>();
  const Extents extents = step.extents(0);
  Groups values = lines_along(step.elements(0), extents, resolve_axis(op.axis, extents.size()));
  Groups positions(values.size());
  for (Elements& line : positions) {
    while (line.size() < values.front().size()) {
      line.push_back({.constant = {.value = static_cast<double>(line.size())}});
    }
  }
  const auto side = [](const Groups& lines, bool second) {
    Elements result;
    for (const Elements& line : lines) {
      for (std::size_t i = 0; i + 1 < line.size(); i += 2) result.push_back(line[second ? i + 1 : i]);
    }
    return result;
  };
  const auto advance = [](Groups& lines, std::span<const Element> winners) {
    for (Elements& line : lines) {
      const std::size_t pairs = line.size() / 2;
      line.erase(line.begin(), line.begin() + static_cast<std::ptrdiff_t>(2 * pairs));
      line.insert_range(line.begin(), winners.first(pairs));
      winners = winners.subspan(pairs);
    }
  };
  constexpr double sign = std::to_underlying(extreme);
  while (values.front().size() > 1) {
    const Elements holders = side(values, op.select_last_index);
    const Elements challengers = side(values, !op.select_last_index);
    const Elements upsets = sign > 0 ? exceeds(step, challengers, holders) : exceeds(step, holders, challengers);
    const Elements leads = assembler.activate(combine(assembler, {{challengers, sign}, {holders, -sign}}), Curve::relu);
    advance(values, combine(assembler, {{holders}, {leads, sign}}));
    advance(positions,
            select(assembler, upsets, side(positions, !op.select_last_index), side(positions, op.select_last_index)));
  }
  return joined(positions);
}

std::string objection_to_one_hot(const Graph& graph, const Node& node) {
  if (!is_integer(operand_type(graph, node))) return "its indices are computed floats";
  return static_range(graph, node.outputs.front()) ? "" : "its values are not stored finite numbers";
}

/// An index is at place `k` if it is above `k - 1` and not above `k`, counted from either end.
Elements lower_one_hot(const Step& step) {
  const Extents extents = step.result_extents();
  const std::size_t axis = resolve_axis(step.op<op::OneHot>().axis, extents.size());
  const auto depth = static_cast<std::size_t>(extents[axis]);
  const std::optional<Interval> known = static_range(step.graph(), step.node().inputs.front());
  const bool may_be_negative =
      !is_unsigned(operand_type(step.graph(), step.node())) && (!known || !(known->lower >= 0));
  const std::size_t places = may_be_negative ? 2 * depth : depth;
  Elements indices;
  Elements limits;
  for (const Element& index : step.elements(0)) {
    step.assembler().spend(places + 1);
    for (std::size_t k = 0; k <= places; ++k) {
      indices.push_back(index);
      limits.push_back({.constant = {.value = static_cast<double>(k + depth) - static_cast<double>(places + 1)}});
    }
  }
  const Elements above = exceeds(step, indices, limits);
  const Elements values = step.elements(2);
  Sums sums = step.sums();
  for (std::size_t line = 0; line < above.size() / (places + 1); ++line) {
    for (std::size_t k = 0; k < places; ++k) {
      const std::size_t row = (line * depth) + (k % depth);
      for (const auto& [value, sign] : {std::pair(values[1], 1.0), std::pair(values[0], -1.0)}) {
        sums.add(row, above[(line * (places + 1)) + k], value.constant * Real{.value = sign});
        sums.add(row, above[(line * (places + 1)) + k + 1], value.constant * Real{.value = -sign});
      }
      if (k < depth) sums.add(row, values[0]);
    }
  }
  return from_lines(std::move(sums).finish(), extents, axis);
}

/// Its bounds cost a weight for each entry and each index.
std::string objection_to_look_up(const Graph& graph, const Node& node) {
  constexpr double most_weights = 1 << 22;
  const auto size = [&](std::size_t operand) {
    return static_cast<double>(graph.type(node.inputs[operand]).size().number().value_or(1));
  };
  return size(0) > 0 && size(0) * size(1) <= most_weights
             ? ""
             : "its indices are computed, and its table is empty or too large to bound";
}

/// Rows of a stored table, as of an embedding: their sum, weighed by which one the index names. Beyond the table the
/// model fails, and the `trunc` has no value.
Elements lower_look_up(const Step& step) {
  const Extents extents = step.extents(0);
  const std::size_t axis = resolve_axis(step.op<op::Gather>().axis, extents.size());
  const auto depth = static_cast<std::size_t>(extents[axis]);
  const std::size_t inner = size_of(std::span(extents).subspan(axis + 1));
  const std::size_t outer = size_of(std::span(extents).first(axis));
  const auto end = static_cast<double>(depth);
  Assembler& assembler = step.assembler();

  // Shifted to be positive, and into the middle of its step.
  const Elements shifted = combine(assembler, {{step.elements(1)}}, end + 0.5);
  std::vector<double> limits;
  for (std::size_t i = 0; i < shifted.size(); ++i) limits.insert(limits.end(), {0.0, std::nextafter(2 * end, 0)});
  const Elements places = assembler.activate(shifted, Curve("trunc"), std::move(limits));
  Sums beyond(assembler, places.size() * (2 * depth + 1));
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (std::size_t k = 0; k <= 2 * depth; ++k) {
      beyond.add((i * (2 * depth + 1)) + k, places[i]);
      beyond.add((i * (2 * depth + 1)) + k, {.constant = {.value = 0.5 - static_cast<double>(k)}});
    }
  }
  const Elements reaches = assembler.activate(std::move(beyond).finish(), Curve("positive"));
  Sums one_hot(assembler, places.size() * depth);
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (std::size_t k = 0; k < 2 * depth; ++k) {
      one_hot.add((i * depth) + (k % depth), reaches[(i * (2 * depth + 1)) + k]);
      one_hot.add((i * depth) + (k % depth), reaches[(i * (2 * depth + 1)) + k + 1], {.value = -1});
    }
  }
  const Elements is_named = std::move(one_hot).finish();
  const Elements table = step.elements(0);
  assembler.spend(table.size() * places.size());
  Sums sums = step.sums();
  for (const auto [block, i, k, column] :
       std::views::cartesian_product(std::views::iota(0UZ, outer), std::views::iota(0UZ, places.size()),
                                     std::views::iota(0UZ, depth), std::views::iota(0UZ, inner))) {
    sums.add((((block * places.size()) + i) * inner) + column, is_named[(i * depth) + k],
             table[(((block * depth) + k) * inner) + column].constant);
  }
  return std::move(sums).finish();
}

constexpr Rule exact(const Schema& schema, Elements (*lower)(const Step&)) {
  return {.schema = &schema, .lower = lower, .takes_any_number = true};
}

constexpr auto logic_table = std::to_array<Rule>({
    exact(op::Greater::schema, lower_exceeds<0>),
    exact(op::Less::schema, lower_exceeds<1>),
    exact(op::LessOrEqual::schema, lower_at_most<0>),
    exact(op::GreaterOrEqual::schema, lower_at_most<1>),
    exact(op::Equal::schema, lower_equal),
    exact(op::Not::schema, lower_not),
    exact(op::And::schema, lower_connective<0, 1>),
    exact(op::Or::schema, lower_connective<1, -1>),
    exact(op::Xor::schema, lower_connective<1, -2>),
    exact(op::Where::schema, lower_where),
    exact(op::ArgMax::schema, lower_position_of<op::ArgMax, Extreme::greatest>),
    exact(op::ArgMin::schema, lower_position_of<op::ArgMin, Extreme::least>),
    {.schema = &op::Gather::schema, .lower = lower_look_up, .objection = objection_to_look_up},
    {.schema = &op::OneHot::schema,
     .lower = lower_one_hot,
     .needs = Needs::exact_rest,
     .objection = objection_to_one_hot,
     .takes_any_number = true},
    {.schema = &op::Cast::schema, .lower = lower_cast, .objection = objection_to_cast, .takes_any_number = true},
    {.schema = &op::CastLike::schema, .lower = lower_cast, .objection = objection_to_cast, .takes_any_number = true},
});

}  // namespace

std::span<const Rule> logic_rules() { return logic_table; }

}  // namespace nir::lowering
