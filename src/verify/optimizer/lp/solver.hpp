#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/network.hpp>

namespace nir::verifier {

/// The simplex method in floating point, by HiGHS: minimises `costs . x` with `x` and `matrix * x` each in a box.
/// Every solution starts from the basis of the one before. Nothing that it says is a proof.
class SimplexSolver {
 public:
  enum class Outcome : std::uint8_t { optimal, infeasible, failed };

  /// No two entries of the matrix may have the same row and column. The solver works on the thread that calls it.
  SimplexSolver(const SparseMap& matrix, std::stop_token stop);
  SimplexSolver(const SimplexSolver&) = delete;
  SimplexSolver& operator=(const SimplexSolver&) = delete;

  void set_weight(std::size_t row, std::size_t column, double weight);

  Outcome minimise(std::span<const double> costs, const Box& columns, const Box& rows);

  /// Where the minimum is.
  std::span<const double> point() const { return point_; }

  /// For each row, how fast the minimum rises with its bounds. If there is no feasible point, a direction in which
  /// these multipliers raise the minimum without end.
  std::span<const double> duals() const { return duals_; }

 private:
  std::stop_token stop_;
  std::unique_ptr<void, void (*)(void*)> highs_;
  bool loaded_ = false;
  std::vector<double> point_;
  std::vector<double> duals_;
};

}  // namespace nir::verifier
