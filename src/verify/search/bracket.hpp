#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <utility>

#include <nir/verify.hpp>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

/// Chooses thresholds to ask the search about, to close in on a non-negative number. Thresholds near the number are the
/// hard ones, so each gets little time at first, and more only when the easy ones on both sides are used up.
class Bracket {
 public:
  struct Settings {
    double tolerance = 0;    ///< The ends have met when they differ by this fraction of the lower one,
    double resolution = 0;   ///< or by this much.
    double first_guess = 1;  ///< For as long as the ends are zero and infinity.
    double position = 0.5;   ///< Thresholds are `low^(1 - position) * high^position`, until one is undecided.
  };

  explicit Bracket(Settings settings) : settings_(settings) {}

  double low() const { return low_; }
  double high() const { return high_; }
  bool met() const;

  /// Nothing if the ends have met, or if more time would not bring them closer.
  std::optional<double> next();
  std::chrono::duration<double> time_budget() const { return time_budget_; }

  void raise(double low);
  void lower(double high);
  /// The search gave this verdict, `unknown` or `timed_out`, at the threshold.
  void leave_open(double threshold, Verdict verdict);

 private:
  double between(double low, double high, double position = 0.5) const;
  double span(double low, double high) const;
  void forget_what_is_outside();

  Settings settings_;
  double low_ = 0;
  double high_ = std::numeric_limits<double>::infinity();
  std::chrono::duration<double> time_budget_{tuning::bracket::first_seconds};
  std::optional<std::pair<double, double>> open_;  // The least and greatest thresholds undecided in this time budget.
  bool time_would_help_ = false;
};

}  // namespace nir::verifier
