#pragma once

#include <span>
#include <vector>

#include <nir/query.hpp>

#include "checker/rounding.hpp"

namespace nir::recheck {

using Box = std::vector<Range>;

/// `weights . x + offset <= 0`, for the inputs `x` of every counterexample that it is about.
struct LinearBound {
  std::vector<double> weights;
  double offset = 0;

  /// `|offset| + sum(|weight| |x|)` at its greatest, which the rounding of its value is relative to.
  double size(const Box& box) const;
};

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

  std::size_t bytes() const;

  enum class By : bool { own_bounds, cuts };

  /// Shrinks the box around what linear bounds leave of each case, and closes a case of which they leave nothing.
  void clip(By by);
};

/// The sum of linear bounds with weights that are not negative.
LinearBound combine(std::span<const LinearBound> bounds, std::span<const double> weights, const Box& box);

}  // namespace nir::recheck
