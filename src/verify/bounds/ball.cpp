#include "src/verify/bounds/ball.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include <Eigen/Core>
#include <nir/diagnostic.hpp>

#include "src/verify/bounds/problem.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

/// The multiplier is sought over so many binary orders of magnitude, in so many halvings.
constexpr double orders = 40;
constexpr int halvings = 18;

auto array_of(const std::vector<double>& values) {
  return Eigen::Map<const Eigen::ArrayXd>(values.data(), std::ssize(values));
}
auto array_of(std::vector<double>& values) { return Eigen::Map<Eigen::ArrayXd>(values.data(), std::ssize(values)); }

/// How much of the limit these moves from the centre use.
double usage_of(Norm norm, const auto& weights, const auto& moves) {
  if (norm == Norm::l2) return (weights * moves.square()).sum();
  return norm == Norm::l1 ? (weights * moves.abs()).sum() : (moves != 0).select(weights, 0).sum();
}

/// The limit of a ball whose radius is longer by that of a move with this usage, or shorter for a `sign` of -1.
double moved(Norm norm, double limit, double usage, double sign) {
  if (norm != Norm::l2) return limit + (sign * usage);
  const double radius = std::max(0.0, std::sqrt(limit) + (sign * std::sqrt(usage)));
  return radius * radius;
}

}  // namespace

double RoundedBall::usage(std::span<const double> moves) const {
  using Array = Eigen::Map<const Eigen::ArrayXd>;
  return usage_of(norm, Array(weights.data(), std::ssize(weights)), Array(moves.data(), std::ssize(moves)));
}

std::shared_ptr<const RoundedBall> rounded_ball(const Query& query, std::size_t inputs) {
  if (!query.ball) return nullptr;
  const Norm norm = query.ball->norm;
  RoundedBall ball{.norm = norm, .centre = std::vector<double>(inputs), .weights = std::vector<double>(inputs)};
  std::vector<double> errors(inputs);
  std::vector<double> spacings(inputs);
  const double limit = std::max(0.0, query.ball->limit.rounded_up());
  for (const auto& [input, centre, weight] : query.ball->axes) {
    const double error = centre.rounded_up() - centre.rounded_down();
    const bool is_moderate = weight.rounded_down() > 1e-100 && weight.rounded_up() < 1e100;
    // Leaving an axis out only makes the ball larger.
    if (!std::isfinite(error) || (norm == Norm::l0 && error > 0) || !is_moderate) continue;
    ball.centre.at(input) = centre.rounded_down();
    ball.weights[input] = weight.rounded_down();
    errors[input] = error;
    if (norm != Norm::l0) spacings[input] = 0x1p-23 * std::abs(centre.rounded_down());
  }
  const auto weights = array_of(ball.weights);
  ball.limit = moved(norm, limit, ball.usage(errors) + underflow_error, 1) * (1 + sum_error(inputs));
  ball.inner_limit = norm == Norm::l0 ? limit : moved(norm, limit * (1 - 0x1p-12), ball.usage(spacings), -1);
  // A count is whole, so a fraction of a move would only loosen the bound.
  if (norm == Norm::l0 && (weights == 0 || weights == 1).all()) ball.limit = ball.inner_limit = std::floor(limit);
  return std::make_shared<const RoundedBall>(std::move(ball));
}

Query without_empty_regions(Query query) {
  if (query.ball && !query.regions.empty()) {
    const std::shared_ptr<const RoundedBall> ball = rounded_ball(query, query.regions.front().box.size());
    BallMinimiser minimiser;
    Box box;
    std::erase_if(query.regions, [&](const Region& region) {
      enclose(region, box);
      minimiser.set(*ball, box);
      return minimiser.is_empty();
    });
  }
  if (query.regions.empty()) {
    throw Error(Failure::usage, "vacuous-query", "the query's bounds contradict each other, so its region is empty");
  }
  return query;
}

void BallMinimiser::set(const RoundedBall& ball, const Box& box) {
  every_.resize(box.lower.size());
  std::ranges::iota(every_, 0);
  set(ball, box, every_);
}

void BallMinimiser::set(const RoundedBall& ball, const Box& box, std::span<const Neuron> inputs) {
  ball_ = &ball;
  for (auto* values : {&centre_, &lower_, &upper_, &weights_, &inverse_weights_, &moves_, &further_moves_}) {
    values->resize(inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const double centre = centre_[i] = ball.centre[inputs[i]];
    const auto outwards = [centre](double end, double direction) {
      return end == centre ? 0 : std::nextafter(end - centre, direction);
    };
    lower_[i] = outwards(box.lower[inputs[i]], -infinity);
    upper_[i] = outwards(box.upper[inputs[i]], infinity);
    weights_[i] = ball.weights[inputs[i]];
    inverse_weights_[i] = weights_[i] > 0 ? 1 / weights_[i] : 0;
  }
  least_usage_ = usage_of(ball.norm, array_of(weights_), array_of(lower_).max(0).min(array_of(upper_)));
  most_usage_ = usage_of(ball.norm, array_of(weights_), array_of(upper_).max(-array_of(lower_)));
}

// Each move minimises `a d + multiplier * weight * |d|^p` over its range. Returns their usage.
double BallMinimiser::moves_at(double multiplier, std::vector<double>& moves) const {
  const auto a = array_of(coefficients_);
  const auto lower = array_of(lower_);
  const auto upper = array_of(upper_);
  const auto weights = array_of(weights_);
  const auto end = (a > 0).select(lower, upper);
  const auto nearest = lower.max(0).min(upper);
  if (ball_->norm == Norm::l2) {
    const auto free = (a * array_of(inverse_weights_) * (-0.5 / multiplier)).max(lower).min(upper);
    array_of(moves) = (weights > 0).select(free, end);
  } else if (ball_->norm == Norm::l1) {
    array_of(moves) = (a.abs() > multiplier * weights).select(end, nearest);
  } else {
    array_of(moves) = (nearest != 0 || (a * end) + (multiplier * weights) < 0).select(end, 0);
  }
  return usage_of(ball_->norm, weights, array_of(moves));
}

// The usage falls as the multiplier rises, and the best one just meets the limit.
void BallMinimiser::bracket(double limit) {
  const auto a = array_of(coefficients_).abs();
  const auto inverse = array_of(inverse_weights_);
  double largest = 0;
  if (ball_->norm == Norm::l2) largest = 0x1p10 * std::sqrt((a.square() * inverse).sum() / (limit + underflow_error));
  if (ball_->norm == Norm::l1) largest = 2 * (a * inverse).maxCoeff();
  if (ball_->norm == Norm::l0) largest = 2 * (a * inverse * array_of(upper_).max(-array_of(lower_))).maxCoeff();
  large_enough_ = std::clamp(largest, 1e-100, 1e100);
  too_small_ = large_enough_ * std::exp2(-orders);
  for (int halving = 0; halving < halvings; ++halving) {
    const double middle = std::sqrt(too_small_ * large_enough_);
    (moves_at(middle, moves_) > limit ? too_small_ : large_enough_) = middle;
  }
}

bool BallMinimiser::is_empty() const {
  return least_usage_ * (1 - sum_error(4 * centre_.size())) > ball_->limit + underflow_error;
}

double BallMinimiser::minimum(std::span<const double> coefficients, double constant) {
  coefficients_.assign_range(coefficients);
  const double rate = 2 * sum_error(2 * coefficients.size());
  if (is_empty()) return std::numeric_limits<double>::max();
  if (coefficients.empty()) return constant;
  bracket(ball_->limit);
  const double usage = moves_at(large_enough_, moves_);
  const auto a = array_of(coefficients_);
  const double value = constant + (a * array_of(centre_)).sum() + (a * array_of(moves_)).sum() +
                       (large_enough_ * (usage - ball_->limit));
  // A move that was chosen by a rounded comparison is worse than the best by no more than a rounding of these terms.
  const double size = std::abs(constant) +
                      (a.abs() * (array_of(centre_).abs() + array_of(upper_).max(-array_of(lower_)))).sum() +
                      (large_enough_ * (most_usage_ + ball_->limit));
  const double bound = value - (rate * size) - (underflow_error * (1 + large_enough_));
  return std::isfinite(bound) ? bound : -infinity;
}

void BallMinimiser::lowest_inner_point(std::span<const double> coefficients, std::span<double> point) {
  if (coefficients.empty()) return;
  coefficients_.assign_range(coefficients);
  bracket(ball_->inner_limit);
  place(ball_->inner_limit, point);
}

void BallMinimiser::place(double limit, std::span<double> point) {
  const double within = moves_at(large_enough_, moves_);
  const double beyond = moves_at(too_small_, further_moves_);
  const bool blends = ball_->norm != Norm::l0 && beyond > limit && limit > within;
  const double share = blends ? (limit - within) / (beyond - within) : 0;
  for (std::size_t i = 0; i < point.size(); ++i) point[i] = centre_[i] + std::lerp(moves_[i], further_moves_[i], share);
}

}  // namespace nir::verifier
