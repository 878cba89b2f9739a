#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/query.hpp>

#include "src/verify/network/index.hpp"

namespace nir::verifier {

/// A ball in doubles that holds the query's own. By input, with a weight of zero for those that it says nothing of.
struct RoundedBall {
  Norm norm = Norm::l2;
  std::vector<double> centre;
  std::vector<double> weights;
  double limit = 0;
  double inner_limit = 0;  ///< A point within this should still be inside once it is rounded to float32.

  /// How much of the limit these moves from the centre use, as rounded.
  double usage(std::span<const double> moves) const;
};

/// Null if the query has none.
std::shared_ptr<const RoundedBall> rounded_ball(const Query& query, std::size_t inputs);

/// The query with only the regions that its ball may meet. Throws `Error` if there is none.
Query without_empty_regions(Query query);

/// Minimises linear functions over the part of a box that is in a ball. The ball's limit gets a Lagrange multiplier,
/// with which each input is on its own. Where the box does not bind, that gives the dual norm.
class BallMinimiser {
 public:
  /// Functions have a coefficient for each of `inputs`, or with none given for every input.
  void set(const RoundedBall& ball, const Box& box, std::span<const Neuron> inputs);
  void set(const RoundedBall& ball, const Box& box);

  /// Whether it is proved that no point is in both.
  bool is_empty() const;

  /// A lower bound in real arithmetic. It is the largest double if no point is in both, and minus infinity after an
  /// overflow.
  double minimum(std::span<const double> coefficients, double constant);

  /// Nearly the lowest point for the last function.
  void lowest_point(std::span<double> point) { place(ball_->limit, point); }
  /// The same for a new function, within the inner limit.
  void lowest_inner_point(std::span<const double> coefficients, std::span<double> point);

 private:
  double moves_at(double multiplier, std::vector<double>& moves) const;
  void bracket(double limit);
  void place(double limit, std::span<double> point);

  const RoundedBall* ball_ = nullptr;
  std::vector<Neuron> every_;
  // Of the inputs that have coefficients. The ends are measured from the centre.
  std::vector<double> centre_;
  std::vector<double> lower_;
  std::vector<double> upper_;
  std::vector<double> weights_;
  std::vector<double> inverse_weights_;
  std::vector<double> coefficients_;
  std::vector<double> moves_;
  std::vector<double> further_moves_;
  double least_usage_ = 0;
  double most_usage_ = 0;
  double too_small_ = 1;  // The best multiplier is between these.
  double large_enough_ = 1;
};

}  // namespace nir::verifier
