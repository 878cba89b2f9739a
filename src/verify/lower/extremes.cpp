#include <algorithm>
#include <limits>
#include <utility>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {
namespace {

/// Whether `max(p, q) = q + relu(p - q)` is best written with this as `q`. A constant keeps intervals exact, unless it
/// is one of the huge ones that stand for "no limit" and would swallow the digits of `p`.
bool is_good_anchor(const Element& element, double sign) {
  constexpr double huge = 1e9;
  return element.is_constant() && sign * element.constant.value > -huge;
}

/// Halves every group by comparing its elements in pairs, all in one activation.
void play_round(Assembler& assembler, Groups& groups, double sign) {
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

Elements lower_extremes(Assembler& assembler, Groups groups, Extreme extreme) {
  const double sign = std::to_underlying(extreme);
  const Element neutral{.constant = {.value = -sign * std::numeric_limits<double>::infinity()}};
  for (Elements& group : groups) {
    std::erase_if(group, [&](const Element& element) { return element.constant.value == neutral.constant.value; });
  }
  while (std::ranges::any_of(groups, [](const Elements& group) { return group.size() > 1; })) {
    play_round(assembler, groups, sign);
  }
  Elements result;
  for (const Elements& group : groups) result.push_back(group.empty() ? neutral : group.front());
  return result;
}

}  // namespace nir::lowering
