#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <nir/bounds.hpp>

namespace nir::verifier {

/// The condition `weights . x + offset <= 0` on the inputs, in real arithmetic, which every counterexample meets.
/// One whose offset is not finite says nothing.
struct LinearBound {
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

/// A list of linear bounds that keep their storage when it shrinks.
class LinearBoundList {
 public:
  LinearBoundList() = default;
  LinearBoundList(const LinearBoundList& other) { *this = other; }
  LinearBoundList(LinearBoundList&& other) noexcept { *this = std::move(other); }
  ~LinearBoundList() = default;

  LinearBoundList& operator=(const LinearBoundList& other) {
    if (this == &other) return *this;
    clear();
    for (const LinearBound& linear_bound : other.view()) add(linear_bound);
    return *this;
  }

  LinearBoundList& operator=(LinearBoundList&& other) noexcept {
    linear_bounds_.swap(other.linear_bounds_);
    std::swap(size_, other.size_);
    return *this;
  }

  std::span<const LinearBound> view() const { return std::span(linear_bounds_).first(size_); }
  void clear() { size_ = 0; }

  void add(const LinearBound& linear_bound) {
    if (size_ == linear_bounds_.size()) linear_bounds_.emplace_back();
    linear_bounds_[size_++] = linear_bound;
  }

  /// Keeps their order.
  void keep_if(auto&& test) {
    const std::size_t count = std::exchange(size_, 0);
    for (std::size_t i = 0; i < count; ++i) {
      if (test(linear_bounds_[i])) std::swap(linear_bounds_[size_++], linear_bounds_[i]);
    }
  }

 private:
  std::vector<LinearBound> linear_bounds_;
  std::size_t size_ = 0;
};

/// Shrinks the box around its points that meet the condition. Returns false if there are none.
bool clip(Box& box, const LinearBound& linear_bound);

/// Makes `sum` the conic combination of some conditions, for the points of a box. A negative weight counts as zero.
void combine(std::span<const LinearBound> conditions, std::span<const double> weights, const Box& box,
             LinearBound& sum);

}  // namespace nir::verifier
