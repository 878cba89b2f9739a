#pragma once

#include <cmath>
#include <cstddef>
#include <stop_token>
#include <vector>

#include "src/verify/bounds/forward/form.hpp"
#include "src/verify/network/compensated.hpp"
#include "src/verify/network/curves.hpp"

namespace nir::verifier::forward {

/// Covers the rounding of a short sum of products that are not negative.
inline double rounded_up(double bound) { return (bound * (1 + sum_error(0))) + underflow_error; }

/// Encloses one layer. For each input of the region, the generators have values, the same in all layers, at which
/// every neuron is within `error` of `high + low + form`.
///
/// An error grows by the L1 norm of each later layer, so it must start tiny: hence the centre has two parts. What is
/// larger gets a generator, on which weights of either sign cancel.
struct Zonotope {
  explicit Zonotope(std::size_t count = 0) : high(count), low(count), error(count), forms(count) {}

  std::size_t size() const { return high.size(); }

  void set_centre(std::size_t i, DoubleDouble centre) {
    high[i] = centre.high;
    low[i] = centre.low;
  }

  /// Of `high + low + form`, widened by `slack`. It is exactly zero if all of those are.
  Interval range(std::size_t i, double slack = 0) const {
    const double radius = radius_of(forms[i]) + slack;
    const double reach = radius + (sum_error(0) * (std::abs(high[i]) + radius));
    return {.lower = high[i] - reach, .upper = high[i] + reach};
  }

  Interval full_range(std::size_t i) const { return range(i, error[i]); }

  std::vector<double> high;
  std::vector<double> low;
  std::vector<double> error;
  std::vector<SharedForm> forms;
  bool has_gaps = false;  ///< Whether the errors hold those of relaxations, and not only rounding.
};

/// What a step may use. One that runs out leaves its result unfinished, and sets `is_spent`.
struct Resources {
  std::size_t threads = 1;
  std::stop_token stop;
  std::size_t coefficients = 0;  ///< That it may make.
  Generator next_generator = 0;
  Generator end_of_generators = 0;
  double multiply_adds = 0;  ///< So far.
  bool is_spent = false;
};

}  // namespace nir::verifier::forward
