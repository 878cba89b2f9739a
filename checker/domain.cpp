#include "checker/domain.hpp"

#include <ranges>
#include <utility>

namespace nir::recheck {
namespace {

/// What underflow can take from a sum of weights times inputs, if the weights may have underflowed too.
double underflow_in(const Box& box) {
  double largest = 0;
  for (const Range& range : box) largest = std::max(largest, range.magnitude());
  return tiny * (1 + largest);
}

// Let `-slack` be the least value over the box. Moving input `i` by `d` from its best end adds `|weight| d`, and the
// value must stay at most zero, so `d <= slack / |weight|`. Returns false if there is no slack.
bool clip_by(Box& box, const LinearBound& bound) {
  double least = bound.offset;
  for (const auto& [weight, x] : std::views::zip(bound.weights, box))
    least += weight * (weight > 0 ? x.lower : x.upper);
  const double slack = -or_nothing(least - (gamma(box.size()) * bound.size(box)) - tiny);
  if (slack < 0) return false;
  for (const auto& [weight, x] : std::views::zip(bound.weights, box)) {
    if (!(std::abs(weight) * (x.upper - x.lower) > slack)) continue;
    const double distance = std::nextafter(slack / std::abs(weight), infinity);
    if (weight > 0) x.upper = std::min(x.upper, std::nextafter(x.lower + distance, infinity));
    if (weight < 0) x.lower = std::max(x.lower, std::nextafter(x.upper - distance, -infinity));
  }
  return true;
}

}  // namespace

double LinearBound::size(const Box& box) const {
  double sum = std::abs(offset);
  for (const auto& [weight, x] : std::views::zip(weights, box)) sum += std::abs(weight) * x.magnitude();
  return sum;
}

std::size_t Domain::bytes() const {
  std::size_t bounds = cuts.size();
  for (const OpenCase& open : cases) bounds += region->cases[open.index].size() + 2;
  return (sizeof(Range) * (box.size() + z.size())) + (bounds * (sizeof(LinearBound) + (sizeof(double) * box.size())));
}

void Domain::clip(By by) {
  Box hull(box.size(), {.lower = infinity, .upper = -infinity});
  std::erase_if(cases, [&](const OpenCase& open) {
    Box own = box;
    const auto leaves_some = [&](const LinearBound& bound) { return clip_by(own, bound); };
    if (!std::ranges::all_of(by == By::cuts ? cuts : open.bounds, leaves_some)) return true;
    for (const auto& [all, one] : std::views::zip(hull, own)) {
      all = {.lower = std::min(all.lower, one.lower), .upper = std::max(all.upper, one.upper)};
    }
    return false;
  });
  box = std::move(hull);
}

// Each new weight, and the offset, is a sum of one product for each bound. An error in a weight moves the value by that
// times its input, so all of them together move it by at most gamma times the weighted sum of the sizes.
LinearBound combine(std::span<const LinearBound> bounds, std::span<const double> weights, const Box& box) {
  LinearBound sum{.weights = std::vector<double>(box.size())};
  double size = 0;
  for (const auto& [bound, weight] : std::views::zip(bounds, weights)) {
    if (!(weight > 0)) continue;
    for (const auto& [total, own] : std::views::zip(sum.weights, bound.weights)) total += weight * own;
    sum.offset += weight * bound.offset;
    size += weight * (bound.size(box) + tiny);
  }
  sum.offset = or_nothing(sum.offset - (gamma(bounds.size()) * size) - underflow_in(box));
  return sum;
}

}  // namespace nir::recheck
