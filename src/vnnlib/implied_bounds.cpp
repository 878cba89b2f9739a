#include "src/vnnlib/implied_bounds.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

namespace nir::vnnlib {
namespace {

/// The simplex method with Bland's rule, for the weights `y >= 0` with which the constraints add up to the wanted term.
/// There is a row for each input, and then one for each objective. The last column is the right-hand side.
class Tableau {
 public:
  Tableau(std::span<const Constraint> constraints, const std::map<std::uint32_t, std::size_t>& row_of,
          std::uint32_t input, int sign)
      : columns_(constraints.size()),
        basis_(row_of.size()),
        rows_(row_of.size() + 2, std::vector<Number>(columns_ + 1)) {
    for (std::size_t row = 0; row < basis_.size(); ++row) basis_[row] = columns_ + row;
    for (const auto& [column, constraint] : std::views::enumerate(constraints)) {
      for (const auto& [index, coefficient] : constraint.inputs) {
        const Number entry = index == input && sign < 0 ? -coefficient : coefficient;
        rows_[row_of.at(index)][column] = entry;
        rows_[shortfall()][column] = rows_[shortfall()][column] - entry;
      }
      rows_[cost()][column] = constraint.bound;
    }
    rows_[row_of.at(input)].back() = Number(1.0);
    rows_[shortfall()].back() = Number(-1.0);
  }

  std::optional<Number> least_bound(std::int64_t& work) {
    while (work > 0 && improve(shortfall(), work)) {
    }
    if (rows_[shortfall()].back().sign() != 0) return std::nullopt;
    while (work > 0 && improve(cost(), work)) {
    }
    return -rows_[cost()].back();
  }

 private:
  std::size_t shortfall() const { return basis_.size(); }
  std::size_t cost() const { return basis_.size() + 1; }

  /// The cost may fall only along columns that leave the shortfall at zero.
  bool improve(std::size_t objective, std::int64_t& work) {
    std::size_t column = 0;
    const auto helps = [&] { return rows_[objective][column].sign() < 0 && rows_[shortfall()][column].sign() <= 0; };
    while (column < columns_ && !helps()) ++column;
    if (column == columns_) return false;
    std::optional<std::size_t> leaving;
    const auto rank = [&](std::size_t row) { return std::pair(rows_[row].back() / rows_[row][column], basis_[row]); };
    for (std::size_t row = 0; row < basis_.size(); ++row) {
      if (rows_[row][column].sign() > 0 && (!leaving || rank(row) < rank(*leaving))) leaving = row;
    }
    if (!leaving) return false;
    std::vector<Number>& pivot = rows_[*leaving];
    const Number divisor = pivot[column];
    for (Number& entry : pivot) entry = entry / divisor;
    for (std::vector<Number>& row : rows_) {
      const Number factor = row[column];
      if (&row == &pivot || factor.sign() == 0) continue;
      for (auto [entry, own] : std::views::zip(row, pivot)) entry = entry - (factor * own);
      work -= std::ssize(row);
    }
    basis_[*leaving] = column;
    return true;
  }

  std::size_t columns_;
  std::vector<std::size_t> basis_;
  std::vector<std::vector<Number>> rows_;
};

}  // namespace

std::optional<Number> implied_bound(std::span<const Constraint> constraints, std::uint32_t input, int sign,
                                    std::int64_t& work) {
  std::map<std::uint32_t, std::size_t> row_of;
  for (const Constraint& constraint : constraints) {
    for (const Term& term : constraint.inputs) row_of.emplace(term.index, row_of.size());
  }
  work -= std::ssize(row_of) * std::ssize(constraints);
  if (work <= 0 || !row_of.contains(input)) return std::nullopt;
  return Tableau(constraints, row_of, input, sign).least_bound(work);
}

}  // namespace nir::vnnlib
