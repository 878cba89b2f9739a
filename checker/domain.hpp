#pragma once

#include <ranges>
#include <span>

#include <nir/query.hpp>

#include "checker/rounding.hpp"

namespace nir::recheck {

using std::views::zip;
using Box = std::vector<Range>;

/// `weights . x + offset <= 0`, for the inputs `x` of every counterexample that it is about.
struct LinearBound {
  std::vector<double> weights;
  double offset = 0;

  /// At least `|offset| + sum(|weight| |x|)`, which the rounding of its value is relative to.
  double size(const Box& box) const {
    double sum = std::abs(offset) + tiny;
    for (const auto& [weight, x] : zip(weights, box)) sum += std::abs(weight) * x.magnitude();
    return sum;
  }

  /// Let `-slack` be its least value over the box. Moving an input by `d` from its best end adds `|weight| d`, and the
  /// value must stay at most zero, so `d <= slack / |weight|`. Returns false if there is no slack.
  bool clip(Box& box) const {
    double least = offset;
    for (const auto& [weight, x] : zip(weights, box)) least += weight * (weight > 0 ? x.lower : x.upper);
    const double slack = -or_nothing(least - (gamma(box.size()) * size(box)) - tiny);
    for (const auto& [weight, x] : zip(weights, box)) {
      if (slack < 0 || !(std::abs(weight) * (x.upper - x.lower) > slack)) continue;
      const double distance = std::nextafter(slack / std::abs(weight), infinity);
      if (weight > 0) x.upper = std::min(x.upper, std::nextafter(x.lower + distance, infinity));
      if (weight < 0) x.lower = std::max(x.lower, std::nextafter(x.upper - distance, -infinity));
    }
    return slack >= 0;
  }
};

/// A conic combination. Each new weight, and the offset, is a sum of one product for each bound. An error in a weight
/// moves the value by that times its input, so all of them move it by at most gamma times the weighted sum of the
/// sizes.
inline LinearBound combine(std::span<const LinearBound> bounds, std::span<const double> weights, const Box& box) {
  LinearBound sum{.weights = std::vector<double>(box.size())};
  double error = LinearBound{std::vector(box.size(), tiny)}.size(box);  // The weights may underflow.
  for (const auto& [bound, weight] : zip(bounds, weights)) {
    if (!(weight > 0)) continue;
    for (const auto& [total, own] : zip(sum.weights, bound.weights)) total += weight * own;
    sum.offset += weight * bound.offset;
    error += gamma(bounds.size()) * (weight * bound.size(box));
  }
  sum.offset = or_nothing(sum.offset - error);
  return sum;
}

/// They cost the square of the number of inputs, so only few inputs can have any.
constexpr std::size_t most_cuts(const Box& box) { return box.size() <= 64 ? 64 : 0; }

struct OpenCase {
  std::size_t index = 0;            ///< In the region.
  std::vector<LinearBound> bounds;  ///< About this case alone: none, or one for each constraint, or one more.
};

/// What is known of the counterexamples that a block of the proof has yet to rule out.
struct Domain {
  const Region* region = nullptr;
  std::vector<OpenCase> cases;    ///< Each counterexample meets one of them. With none, the block is done.
  Box box;                        ///< Holds its inputs,
  std::vector<Range> z;           ///< and these its pre-activations, by neuron. They are as the proof has claimed them.
  std::vector<LinearBound> cuts;  ///< About all of them.

  /// Shrinks the box around what the cuts, or else each case's own bounds, leave of each case, if that is anything.
  void clip(bool by_cuts) {
    Box hull(box.size(), {infinity, -infinity});
    std::erase_if(cases, [&](const OpenCase& open) {
      Box own = box;
      for (const LinearBound& bound : by_cuts ? cuts : open.bounds) {
        if (!bound.clip(own)) return true;
      }
      for (const auto& [all, one] : zip(hull, own)) all = all.join(one);
      return false;
    });
    box = std::move(hull);
  }
};

}  // namespace nir::recheck
