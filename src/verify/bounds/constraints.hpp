#pragma once

#include <span>

#include <nir/bounds.hpp>
#include <nir/query.hpp>

#include "src/verify/network/curves.hpp"

namespace nir::verifier {

/// The ends of a box that is stored elsewhere.
struct BoxView {
  std::span<const double> lower;
  std::span<const double> upper;

  static BoxView of(const Box& box) { return {.lower = box.lower, .upper = box.upper}; }
  static BoxView of(std::span<const double> point) { return {.lower = point, .upper = point}; }
};

/// Encloses a constraint's `terms - bound` over boxes of inputs and outputs. It is unbounded if a term is.
Interval range_of(const Constraint& constraint, BoxView inputs, BoxView outputs);

/// Whether some constraint of a case fails throughout the boxes, in exact arithmetic.
bool rules_out(const Query& query, const Case& conjunction, BoxView inputs, BoxView outputs);

}  // namespace nir::verifier
