#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "src/verify/bounds/exact.hpp"

namespace nir::verifier {

/// Decides a system of linear inequalities in exact rationals, by the simplex method with Bland's rule.
class Simplex {
 public:
  explicit Simplex(std::vector<ExactRange> variables);

  /// `coefficients . variables <= bound`, with a coefficient for each variable.
  void require(std::vector<Number> coefficients, DeltaRational bound);

  /// A value for each variable, or nothing if the system has no solution.
  std::optional<std::vector<Number>> solve(WorkBudget& budget);

  /// If there is none: a weight for each inequality, with which their sum fails throughout the variables' ranges.
  std::vector<Number> farkas_weights() const;

 private:
  bool too_low(std::size_t variable) const;
  bool too_high(std::size_t variable) const;
  std::optional<std::size_t> violated_row() const;
  std::optional<std::size_t> movable_column(std::size_t row, bool raise) const;
  void move(std::size_t column, const DeltaRational& step, WorkBudget& budget);
  void pivot(std::size_t row, std::size_t column, WorkBudget& budget);
  std::vector<Number> solution() const;

  // The caller's variables come first, then one for each constraint's left side.
  std::vector<ExactRange> ranges_;
  std::vector<DeltaRational> values_;
  // Each row gives its variable in terms of the columns' variables, which are always within their ranges.
  std::vector<std::vector<Number>> rows_;
  std::vector<std::size_t> row_variables_;
  std::vector<std::size_t> column_variables_;
};

}  // namespace nir::verifier
