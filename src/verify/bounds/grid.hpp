#pragma once

#include <optional>

#include <nir/element_type.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

/// The values of an element type. Each function keeps to its finite ones.
class Grid {
 public:
  struct Run {
    double first = 0;
    double last = 0;
  };

  /// Throws `Error` unless the type is an integer, or a float of 16 bits or more.
  explicit Grid(ElementType type);

  double at_or_below(double value) const;
  double at_or_above(double value) const;
  double nearest(double value) const;
  double lowest() const { return lowest_; }
  double highest() const { return highest_; }

  /// The values within a range, if there are any.
  std::optional<Run> inside(const InputRange& range) const;

 private:
  double snap(double value, double (*round)(double)) const;

  int digits_ = 0;          // Binary, of the significand.
  int least_exponent_ = 0;  // Of the spacing next to zero.
  double lowest_ = 0;
  double highest_ = 0;
};

/// False if nothing is left.
bool intersect(InputRange& range, const InputRange& other);

}  // namespace nir::verifier
