#include <algorithm>
#include <ranges>

#include <nir/bounds.hpp>
#include <nir/diagnostic.hpp>

namespace nir {
namespace {

Box enclosure(const std::vector<InputRange>& ranges) {
  Box box;
  for (const InputRange& range : ranges) {
    box.lower.push_back(range.lower.rounded_down());
    box.upper.push_back(range.upper.rounded_up());
  }
  return box;
}

void widen(Box& hull, const Box& box) {
  for (auto [kept, end] : std::views::zip(hull.lower, box.lower)) kept = std::min(kept, end);
  for (auto [kept, end] : std::views::zip(hull.upper, box.upper)) kept = std::max(kept, end);
}

}  // namespace

Bounds compute_bounds(const Network& network, const Query& query, const BoundsOptions& options) {
  if (query.regions.empty()) {
    throw Error(Failure::usage, "vacuous-query", "the query's bounds contradict each other, so its region is empty");
  }
  Bounds hull = compute_bounds(network, enclosure(query.regions.front().box), options);
  for (const Region& region : query.regions | std::views::drop(1)) {
    const Bounds bounds = compute_bounds(network, enclosure(region.box), options);
    widen(hull.output, bounds.output);
    for (auto [kept, box] : std::views::zip(hull.layers, bounds.layers)) widen(kept, box);
  }
  return hull;
}

}  // namespace nir
