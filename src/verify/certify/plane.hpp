#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <nir/bounds.hpp>

namespace nir::verifier {

/// The condition `weights . x + offset <= 0` on the inputs, in real arithmetic, which every counterexample meets.
/// One whose offset is not finite says nothing.
struct Plane {
  std::vector<double> weights;
  double offset = 0;
  double tolerance = 0;  ///< Roughly how much of the offset is charged rounding. It only guides the search.

  /// No point of the box has a lower value. Minus infinity after an overflow.
  double minimum(const Box& box) const;

  /// Whether it is worth keeping. This is not exact, but a condition may always be dropped.
  bool excludes_part_of(const Box& box) const;

  /// What rounding can add to a sum of its terms at a point of the box.
  double rounding(const Box& box) const;
};

/// A list of planes that keep their storage when it shrinks.
class PlaneList {
 public:
  std::span<const Plane> view() const { return std::span(planes_).first(size_); }
  void clear() { size_ = 0; }

  void add(const Plane& plane) {
    if (size_ == planes_.size()) planes_.emplace_back();
    planes_[size_++] = plane;
  }

  /// Keeps their order.
  void keep_if(auto&& test) {
    const std::size_t count = std::exchange(size_, 0);
    for (std::size_t i = 0; i < count; ++i) {
      if (test(planes_[i])) std::swap(planes_[size_++], planes_[i]);
    }
  }

 private:
  std::vector<Plane> planes_;
  std::size_t size_ = 0;
};

/// Shrinks the box around its points that meet the condition. Returns false if there are none.
bool clip(Box& box, const Plane& plane);

/// Looks for a non-negative combination of conditions that excludes more of a box than any one of them.
class PlaneMixer {
 public:
  /// There must be at least one plane.
  void mix(std::span<const Plane> planes, const Box& box, Plane& mixture);

 private:
  double best_share(const Plane& mixture, const Plane& other, const Box& box, double ascent);

  std::vector<std::pair<double, double>> bends_;
};

}  // namespace nir::verifier
