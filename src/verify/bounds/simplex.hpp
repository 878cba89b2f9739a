#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include <nir/number.hpp>

namespace nir::verifier {

/// Thrown to leave an exact computation that cannot be finished.
struct Undecided : std::exception {};

/// Limits an exact computation by a count of operations, so that its outcome does not depend on the machine's load.
struct WorkBudget {
  std::int64_t operations = 0;
  std::stop_token stop;

  void spend() {
    if (--operations < 0 || stop.stop_requested()) throw Undecided{};
  }
};

/// `real + tiny * d`, for every small enough positive `d`. It makes `x < c` into `x <= c - d`.
struct DeltaRational {
  Number real;
  Number delta;

  std::strong_ordering operator<=>(const DeltaRational&) const = default;
  bool operator==(const DeltaRational&) const = default;

  static DeltaRational lower_bound(Number value, bool strict) {
    return {.real = std::move(value), .delta = Number(strict ? 1 : 0)};
  }
  static DeltaRational upper_bound(Number value, bool strict) {
    return {.real = std::move(value), .delta = Number(strict ? -1 : 0)};
  }
};

/// Decides a system of linear inequalities in exact rationals, by the simplex method with Bland's rule.
class Simplex {
 public:
  struct Range {
    std::optional<DeltaRational> lower;
    std::optional<DeltaRational> upper;
  };

  explicit Simplex(std::vector<Range> variables);

  /// `coefficients . variables <= bound`, with a coefficient for each variable.
  void require(std::vector<Number> coefficients, DeltaRational bound);

  /// A value for each variable, or nothing if the system has no solution.
  std::optional<std::vector<Number>> solve(WorkBudget& budget);

 private:
  bool too_low(std::size_t variable) const;
  bool too_high(std::size_t variable) const;
  std::optional<std::size_t> violated_row() const;
  std::optional<std::size_t> movable_column(std::size_t row, bool raise) const;
  void move(std::size_t column, const DeltaRational& step, WorkBudget& budget);
  void pivot(std::size_t row, std::size_t column, WorkBudget& budget);
  std::vector<Number> solution() const;

  // The caller's variables come first, then one for each constraint's left side.
  std::vector<Range> ranges_;
  std::vector<DeltaRational> values_;
  // Each row gives its variable in terms of the columns' variables, which are always within their ranges.
  std::vector<std::vector<Number>> rows_;
  std::vector<std::size_t> row_variables_;
  std::vector<std::size_t> column_variables_;
};

}  // namespace nir::verifier
