#pragma once

#include <span>

#include <nir/element_type.hpp>
#include <nir/query.hpp>

// A query's own arithmetic, done in a float type. Both functions throw `Error` for steps that are not one term.
namespace nir::verifier {

/// A number for each of a query's variables.
struct Assignment {
  std::span<const double> inputs;
  std::span<const double> outputs;
};

/// The term's value, with each literal and each result rounded to the type.
double rounded_value(std::span<const QueryStep> steps, ElementType type, const Assignment& values);

/// The spacing of the type's values at 1, which is twice its unit roundoff.
double epsilon_of(ElementType type);

struct RoundingError {
  double bound = 0;       ///< Infinite if a step may overflow.
  bool is_linear = true;  ///< Whether it multiplies no variable by another, so that the bound grows only as they do.
};

/// How far that can be from the exact value while the variables stay within these magnitudes, by a running error
/// analysis. A variable that is left out has no limit.
RoundingError rounding_error(std::span<const QueryStep> steps, ElementType type, const Assignment& magnitudes);

}  // namespace nir::verifier
