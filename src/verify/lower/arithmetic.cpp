#include "src/verify/lower/arithmetic.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

namespace nir::lowering {
namespace {

/// Where the element at `position` of a tensor is among its joined lines.
std::size_t position_in_lines(std::size_t position, std::size_t length, std::size_t stride) {
  const std::size_t line = (position / (length * stride) * stride) + (position % stride);
  return (line * length) + (position / stride % length);
}

/// Whether `max(p, q) = q + relu(p - q)` is best written with this as `q`. A constant keeps intervals exact, unless it
/// is one of the huge ones that stand for "no limit" and would swallow the digits of `p`.
bool is_good_anchor(const Element& element, double sign) {
  constexpr double huge = 1e9;
  return element.is_constant() && sign * element.constant.value > -huge;
}

/// Halves every group by comparing its elements in pairs, all in one activation.
void compare_pairs(Assembler& assembler, Groups& groups, double sign) {
  Elements anchors;
  Elements others;
  for (const Elements& group : groups) {
    for (std::size_t i = 0; i + 1 < group.size(); i += 2) {
      const bool first =
          group[i + 1].is_constant() ? !is_good_anchor(group[i + 1], sign) : is_good_anchor(group[i], sign);
      anchors.push_back(group[first ? i : i + 1]);
      others.push_back(group[first ? i + 1 : i]);
    }
  }
  Sums leads(assembler, anchors.size());
  leads.add_each(others, {.value = sign});
  leads.add_each(anchors, {.value = -sign});
  Sums sums(assembler, anchors.size());
  sums.add_each(assembler.activate(std::move(leads).finish(), Curve::relu), {.value = sign});
  sums.add_each(anchors);
  const Elements winners = std::move(sums).finish();

  auto winner = winners.begin();
  for (Elements& group : groups) {
    const std::ptrdiff_t pairs = std::ssize(group) / 2;
    std::copy_n(std::exchange(winner, winner + pairs), pairs, group.begin());
    group.erase(group.begin() + pairs, group.begin() + (2 * pairs));
  }
}

}  // namespace

Elements combine(Assembler& assembler, std::initializer_list<Summand> summands, double constant) {
  const std::size_t size = summands.begin()->elements.size();
  Sums sums(assembler, size);
  for (const Summand& summand : summands) sums.add_each(summand.elements, {.value = summand.weight});
  if (constant != 0) sums.add_each(constants(size, constant));
  return std::move(sums).finish();
}

Elements multiply(Assembler& assembler, std::span<const Element> left, std::span<const Element> right) {
  Sums sums(assembler, left.size());
  for (std::size_t i = 0; i < left.size(); ++i) sums.add_product(i, left[i], right[i]);
  return std::move(sums).finish();
}

Elements with_error_of(Assembler& assembler, std::span<const Element> values, std::span<const Element> others,
                       double share) {
  const LayerId blurred = assembler.copy(others);
  assembler.network().set_rounding(blurred, {.relative = std::min(share, 1.0), .ceiling = share > 1 ? 1 : 0x1p100});
  return combine(assembler, {{values}, {assembler.elements_of(blurred)}, {others, -1}});
}

Elements select(Assembler& assembler, std::span<const Element> condition, std::span<const Element> yes,
                std::span<const Element> no) {
  const Elements change = combine(assembler, {{yes}, {no, -1}});
  return combine(assembler, {{multiply(assembler, condition, change)}, {no}});
}

Elements activate_with(Assembler& assembler, std::span<const Element> elements, Curve curve, double parameter) {
  return assembler.activate(elements, curve, std::vector(elements.size(), parameter));
}

Elements constants(std::size_t count, double value) { return Elements(count, {.constant = {.value = value}}); }

Elements sum_each(Assembler& assembler, const Groups& groups, double constant) {
  Sums sums(assembler, groups.size());
  for (std::size_t row = 0; row < groups.size(); ++row) {
    for (const Element& element : groups[row]) sums.add(row, element);
  }
  if (constant != 0) sums.add_each(constants(groups.size(), constant));
  return std::move(sums).finish();
}

// The sums are exact, and only the division, in a layer of its own, is charged for rounding.
Elements mean_each(Assembler& assembler, const Groups& groups) {
  std::vector<Real> counts;
  for (const Elements& group : groups) counts.push_back({.value = static_cast<double>(group.size())});
  return Sums(assembler, groups.size()).divide(sum_each(assembler, groups), counts);
}

Elements extreme_each(Assembler& assembler, Groups groups, Extreme extreme) {
  const double sign = std::to_underlying(extreme);
  const Element neutral{.constant = {.value = -sign * std::numeric_limits<double>::infinity()}};
  for (Elements& group : groups) {
    std::erase_if(group, [&](const Element& element) { return element.constant.value == neutral.constant.value; });
  }
  while (std::ranges::any_of(groups, [](const Elements& group) { return group.size() > 1; })) {
    compare_pairs(assembler, groups, sign);
  }
  Elements result;
  for (const Elements& group : groups) result.push_back(group.empty() ? neutral : group.front());
  return result;
}

Elements joined(const Groups& groups) { return {std::from_range, groups | std::views::join}; }

Groups regrouped(std::span<const Element> elements, const Groups& like) {
  Groups groups;
  for (const Elements& group : like) {
    groups.emplace_back(std::from_range, elements.first(group.size()));
    elements = elements.subspan(group.size());
  }
  return groups;
}

Elements repeated(std::span<const Element> one_each, const Groups& like) {
  Elements result;
  for (std::size_t i = 0; i < like.size(); ++i) result.insert(result.end(), like[i].size(), one_each[i]);
  return result;
}

Groups lines_along(std::span<const Element> elements, const Extents& extents, std::size_t axis) {
  const auto length = static_cast<std::size_t>(extents[axis]);
  const std::size_t stride = size_of(std::span(extents).subspan(axis + 1));
  Groups lines(size_of(std::span(extents).first(axis)) * stride);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    lines[position_in_lines(i, length, stride) / length].push_back(elements[i]);
  }
  return lines;
}

Elements from_lines(std::span<const Element> lines, const Extents& extents, std::size_t axis) {
  const auto length = static_cast<std::size_t>(extents[axis]);
  const std::size_t stride = size_of(std::span(extents).subspan(axis + 1));
  Elements elements;
  for (std::size_t i = 0; i < lines.size(); ++i) elements.push_back(lines[position_in_lines(i, length, stride)]);
  return elements;
}

}  // namespace nir::lowering
