#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <nir/query.hpp>

#include "src/verify/bounds/derivatives.hpp"

namespace nir::verifier {

/// An input of one run, the same input of another, and the range of the second less the first.
struct InputPair {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  Interval change;

  bool varies() const { return change.lower != 0 || change.upper != 0; }
};

/// Something about gradients that refutes a constraint if it holds throughout a box. The constraint's terms cancel
/// where both runs have the same inputs, so by the mean value theorem they are a gradient times the change.
class SlopeClaim {
 public:
  /// Nothing unless the constraint is linear in differences between the runs, or compares sums of their squares.
  /// `classes` are those of `equal_outputs`.
  static std::optional<SlopeClaim> against(const Query& query, const Constraint& constraint,
                                           std::span<const InputPair> pairs, std::span<const std::uint32_t> classes);

  /// Each is a weight for every output.
  std::span<const std::vector<Interval>> functions() const { return functions_; }

  /// Given a gradient for each function.
  bool holds(std::span<const std::vector<Interval>> gradients) const;

  /// For each pair, a change along which gradients like these break the claim.
  std::vector<double> worst_changes(std::span<const std::vector<Interval>> gradients) const;

 private:
  bool read_linear(const Constraint& constraint, std::span<const std::uint32_t> classes);
  bool read_squares(const Query& query, const Constraint& constraint, std::span<const std::uint32_t> classes);

  std::vector<InputPair> pairs_;
  std::vector<std::vector<Interval>> functions_;
  std::vector<Interval> on_changes_;  // By pair: the coefficient of its change, or of that change's square.
  std::vector<double> on_squares_;    // By function, if the constraint is about squares: at least its weight.
  double bound_ = 0;
  bool strict_ = false;
};

}  // namespace nir::verifier
