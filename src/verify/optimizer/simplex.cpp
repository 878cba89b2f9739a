#include "src/verify/optimizer/simplex.hpp"

#include <algorithm>

namespace nir::verifier {

Simplex::Simplex(std::vector<ExactRange> variables) : ranges_(std::move(variables)) {
  for (const ExactRange& range : ranges_) {
    column_variables_.push_back(values_.size());
    values_.push_back(range.lower.value_or(range.upper.value_or(DeltaRational{})));
  }
}

void Simplex::require(std::vector<Number> coefficients, DeltaRational bound) {
  DeltaRational value;
  for (std::size_t i = 0; i < coefficients.size(); ++i) value = value + coefficients[i] * values_[i];
  row_variables_.push_back(values_.size());
  values_.push_back(std::move(value));
  ranges_.push_back({.upper = std::move(bound)});
  rows_.push_back(std::move(coefficients));
}

bool Simplex::too_low(std::size_t variable) const {
  const std::optional<DeltaRational>& lower = ranges_[variable].lower;
  return lower && values_[variable] < *lower;
}

bool Simplex::too_high(std::size_t variable) const {
  const std::optional<DeltaRational>& upper = ranges_[variable].upper;
  return upper && values_[variable] > *upper;
}

std::optional<std::size_t> Simplex::violated_row() const {
  std::optional<std::size_t> found;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const std::size_t variable = row_variables_[row];
    if ((too_low(variable) || too_high(variable)) && (!found || variable < row_variables_[*found])) found = row;
  }
  return found;
}

std::optional<std::size_t> Simplex::movable_column(std::size_t row, bool raise) const {
  std::optional<std::size_t> found;
  for (std::size_t column = 0; column < column_variables_.size(); ++column) {
    const int sign = rows_[row][column].sign();
    const std::size_t variable = column_variables_[column];
    const std::optional<DeltaRational>& limit = (sign > 0) == raise ? ranges_[variable].upper : ranges_[variable].lower;
    if (sign != 0 && limit != values_[variable] && (!found || variable < column_variables_[*found])) found = column;
  }
  return found;
}

void Simplex::move(std::size_t column, const DeltaRational& step, WorkBudget& budget) {
  values_[column_variables_[column]] = values_[column_variables_[column]] + step;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    budget.spend();
    values_[row_variables_[row]] = values_[row_variables_[row]] + rows_[row][column] * step;
  }
}

void Simplex::pivot(std::size_t row, std::size_t column, WorkBudget& budget) {
  std::vector<Number>& solved = rows_[row];
  const Number scale = Number(-1) / std::exchange(solved[column], Number(-1));
  for (Number& coefficient : solved) {
    budget.spend();
    coefficient = coefficient * scale;
  }
  for (std::vector<Number>& other : rows_) {
    if (&other == &solved || other[column].sign() == 0) continue;
    const Number factor = std::exchange(other[column], Number());
    for (std::size_t i = 0; i < other.size(); ++i) {
      budget.spend();
      other[i] = other[i] + factor * solved[i];
    }
  }
  std::swap(row_variables_[row], column_variables_[column]);
}

// Takes half of the largest delta that keeps every variable in its range.
std::vector<Number> Simplex::solution() const {
  Number delta(1);
  const auto keep_positive = [&](const DeltaRational& room) {
    if (room.delta.sign() < 0) delta = std::min(delta, room.real / (room.delta * Number(-2)));
  };
  for (std::size_t variable = 0; variable < values_.size(); ++variable) {
    if (const auto& lower = ranges_[variable].lower) keep_positive(values_[variable] - *lower);
    if (const auto& upper = ranges_[variable].upper) keep_positive(*upper - values_[variable]);
  }
  std::vector<Number> point(column_variables_.size());
  for (std::size_t i = 0; i < point.size(); ++i) point[i] = values_[i].real + values_[i].delta * delta;
  return point;
}

std::optional<std::vector<Number>> Simplex::solve(WorkBudget& budget) {
  // Each of the caller's variables starts at an end of its range, which is outside it only if the range is empty.
  if (std::ranges::any_of(column_variables_, [&](std::size_t variable) { return too_high(variable); })) return {};
  while (const std::optional<std::size_t> row = violated_row()) {
    const std::size_t variable = row_variables_[*row];
    const bool raise = too_low(variable);
    const std::optional<std::size_t> column = movable_column(*row, raise);
    if (!column) return {};
    const DeltaRational target = (raise ? ranges_[variable].lower : ranges_[variable].upper).value_or(DeltaRational{});
    move(*column, (Number(1) / rows_[*row][*column]) * (target - values_[variable]), budget);
    pivot(*row, *column, budget);
  }
  return solution();
}

// The row that could not be mended reads `variable = sum(entry * column)`, with every column at the end that helps it.
std::vector<Number> Simplex::farkas_weights() const {
  std::vector<Number> weights(values_.size());
  if (const std::optional<std::size_t> row = violated_row()) {
    const Number sign(too_low(row_variables_[*row]) ? -1 : 1);
    weights[row_variables_[*row]] = sign;
    for (std::size_t column = 0; column < column_variables_.size(); ++column) {
      weights[column_variables_[column]] = -sign * rows_[*row][column];
    }
  }
  weights.erase(weights.begin(), weights.begin() + std::ssize(column_variables_));
  return weights;
}

}  // namespace nir::verifier
