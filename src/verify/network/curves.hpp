#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include <nir/network.hpp>

// Activations (curves) and their linear relaxations. Relaxations, ranges and minima hold over the reals: they allow for
// their own rounding and for that of the C library.
namespace nir {

struct Interval {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

inline double magnitude_of(Interval range) { return std::max(std::abs(range.lower), std::abs(range.upper)); }

struct Line {
  double slope = 0;
  double intercept = 0;
};

/// A linear relaxation over an interval, `below(z) <= f(z) <= above(z)`, and the range of `f` there.
struct Enclosure {
  Line below;
  Line above;
  Interval values;
};

/// A proved lower bound on a function over an interval, and about where the function is lowest.
struct Minimum {
  double bound = 0;
  double at = 0;
};

/// The ends of the two parts of an interval. At a jump they are neighbouring doubles, and the reals between them belong
/// to the part whose value they share. Every line and minimum of a step reaches that far.
struct Split {
  double end_of_lower = 0;
  double start_of_upper = 0;
};

enum class CurveKind : std::uint8_t {
  relu,    ///< A leaky ReLU: `z` for `z >= 0`, and `slope * z` below.
  smooth,  ///< Continuous, with a derivative that is monotone between its breaks.
  step,    ///< Rising, and flat between its breaks, which are at least one apart.
};

/// A row of the table of activations. All that the verifier does with an activation follows from it.
struct CurveRule {
  using Function = double (*)(double z, double parameter);

  std::string_view name;
  CurveKind kind = CurveKind::smooth;
  Function value = nullptr;
  Function derivative = nullptr;             ///< For a step, a surrogate gradient for the attack.
  double (*next_break)(double z) = nullptr;  ///< The first above `z`, or infinity. Null if there are none.
  Interval values;                           ///< It takes no others, whatever its parameter.
  bool (*is_defined)(Interval z, double parameter) = nullptr;  ///< Null if it is everywhere.
  /// One is passed to its functions. Two are limits, outside which the curve is flat or, if it has `is_defined`,
  /// undefined.
  std::size_t parameter_count = 0;
  /// Whether its formulas cancel, so that their error is relative to one and not to a smaller result.
  bool cancels = false;
};

std::span<const CurveRule> curve_table();

inline const CurveRule& rule_of(Curve curve) { return *curve.rule_; }

/// An activation with its parameter: the function `f` of one element.
class ElementCurve {
 public:
  explicit ElementCurve(Curve curve, double parameter = 0) : rule_(&rule_of(curve)), parameter_(parameter) {}

  /// For one of the elements whose parameters these are.
  ElementCurve(Curve curve, std::span<const double> parameters, std::size_t element) : ElementCurve(curve) {
    if (rule_->parameter_count == 1) parameter_ = parameters[element];
    if (rule_->parameter_count == 2) {
      limits_ = {.lower = parameters[2 * element], .upper = parameters[(2 * element) + 1]};
    }
  }

  const CurveRule& rule() const { return *rule_; }
  double limited(double z) const { return std::min(std::max(z, limits_.lower), limits_.upper); }
  double value(double z) const { return rule_->value(limited(z), parameter_); }
  double derivative(double z) const { return limited(z) == z ? rule_->derivative(z, parameter_) : 0; }

  /// Where it is not, all that follows is unbounded.
  bool is_defined(Interval z) const {
    if (rule_->is_defined == nullptr) return true;
    return limits_.lower <= z.lower && z.upper <= limits_.upper && rule_->is_defined(z, parameter_);
  }

  /// The relaxation is the tightest at the midpoint of the interval. The range of a step is exact.
  Enclosure enclose(Interval z) const;
  Interval range(Interval z) const;

  /// Of `a f(z) - m z`. With `a = 1` it is the intercept of the lower relaxation with slope `m`.
  Minimum minimum(double a, double m, Interval z) const;

  /// The branching point: a kink, an inflection or a jump if there is a good one. Nothing if splitting cannot tighten
  /// the relaxation.
  std::optional<Split> split(Interval z) const;

 private:
  const CurveRule* rule_;
  double parameter_;
  Interval limits_;
};

inline ElementCurve curve_of(const layer::Activation& activation, std::size_t element) {
  return {activation.curve, activation.parameters, element};
}

inline bool is_relu(const layer::Activation& activation) { return rule_of(activation.curve).kind == CurveKind::relu; }

/// For ReLUs only.
inline double slope_below_zero(const layer::Activation& activation, std::size_t element) {
  return curve_of(activation, element).derivative(-1);
}

/// `x_slope * x + y_slope * y + intercept`
struct ProductPlane {
  double x_slope = 0;
  double y_slope = 0;
  double intercept = 0;
};

Interval product_range(Interval x, Interval y);

/// A proved lower bound on `a x y - x_slope * x - y_slope * y`.
double product_minimum(double a, double x_slope, double y_slope, Interval x, Interval y);

/// Linear bounds on `x y`. A tilt of -1 or 1 gives McCormick's, and zero their mean, whose largest gap is the smallest.
ProductPlane plane_below_product(Interval x, Interval y, double tilt = 0);
ProductPlane plane_above_product(Interval x, Interval y, double tilt = 0);

}  // namespace nir
