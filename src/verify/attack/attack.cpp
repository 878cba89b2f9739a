#include "src/verify/attack/attack.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "src/verify/certify/rounding.hpp"

namespace nir::verifier {
namespace {

/// The last step of a descent is this share of the first.
constexpr double last_step = 0.05;

}  // namespace

Attack::Attack(const Problem& problem, std::uint64_t seed, std::stop_token stop)
    : query_(&problem.query),
      stop_(stop),
      batch_(problem.fused, std::move(stop)),
      random_(seed),
      points_(problem.fused.input_size()),
      lower_(points_.size()),
      upper_(points_.size()),
      scratch_point_(points_.size()) {}

void Attack::add_start(const Aim& aim, std::span<const double> point, double stride) {
  for (std::size_t i = 0; i < point.size(); ++i) {
    set_lane(points_[i].data(), count_, point[i]);
    set_lane(lower_[i].data(), count_, aim.box->lower[i]);
    set_lane(upper_[i].data(), count_, aim.box->upper[i]);
  }
  set_lane(strides_.data(), count_, stride);
  starts_[count_++] = {.region = aim.region, .case_index = aim.case_index};
}

void Attack::add_random_start(const Aim& aim) {
  // Extremes often lie on faces of the box, so some coordinates start there.
  std::uniform_real_distribution share(-0.25, 1.25);
  for (std::size_t i = 0; i < scratch_point_.size(); ++i) {
    scratch_point_[i] = std::lerp(aim.box->lower[i], aim.box->upper[i], std::clamp(share(random_), 0.0, 1.0));
  }
  add_start(aim, scratch_point_, std::exp2(std::uniform_real_distribution(-7.0, -1.0)(random_)));
}

// Positive where the constraint fails.
double Attack::excess(const Constraint& constraint, std::size_t lane) {
  double sum = 0;
  for (const Term& term : constraint.inputs) {
    sum += term.coefficient.rounded_down() * lane_of(batch_.input(term.index), lane);
  }
  for (const Term& term : constraint.outputs) {
    sum += term.coefficient.rounded_down() * lane_of(batch_.output(term.index), lane);
  }
  const double excess = sum - constraint.bound.rounded_down();
  if (std::isnan(excess)) return infinity;
  return constraint.strict && excess == 0 ? std::numeric_limits<double>::min() : excess;
}

void Attack::measure() {
  for (std::size_t lane = 0; lane < count_; ++lane) {
    double worst = -infinity;
    starts_[lane].worst = nullptr;
    for (const std::uint32_t index : case_of(starts_[lane])) {
      const double by = excess(query_->constraints[index], lane);
      if (by > worst) starts_[lane].worst = &query_->constraints[index];
      worst = std::max(worst, by);
    }
    if (worst > best_excess_) continue;
    best_excess_ = worst;
    best_ = Candidate{.region = starts_[lane].region, .case_index = starts_[lane].case_index};
    for (const Block& point : points_) best_->inputs.push_back(lane_of(point.data(), lane));
  }
}

void Attack::seed_gradients() {
  batch_.clear();
  for (std::size_t lane = 0; lane < count_; ++lane) {
    const Constraint* worst = starts_[lane].worst;
    if (worst == nullptr) continue;
    for (const Term& term : worst->inputs) set_lane(batch_.input(term.index), lane, term.coefficient.rounded_down());
    for (const Term& term : worst->outputs) set_lane(batch_.output(term.index), lane, term.coefficient.rounded_down());
  }
}

void Attack::step(double scale) {
  for (std::size_t i = 0; i < points_.size(); ++i) {
    for (std::size_t v = 0; v < max_block_width; ++v) {
      const Lanes gradient = batch_.input(i)[v];
      const Lanes length = scale * strides_[v] * (upper_[i][v] - lower_[i][v]);
      const Lanes move = (gradient < 0 ? length : Lanes{}) - (gradient > 0 ? length : Lanes{});
      points_[i][v] = smaller(upper_[i][v], larger(lower_[i][v], points_[i][v] + move));
    }
  }
}

std::optional<Candidate> Attack::run(int steps) {
  best_excess_ = 0;
  for (int taken = 0; count_ > 0; ++taken) {
    for (std::size_t i = 0; i < points_.size(); ++i) std::ranges::copy(points_[i], batch_.input(i));
    batch_.forward();
    if (stop_.stop_requested()) break;
    measure();
    if (taken == steps) break;
    seed_gradients();
    batch_.backward();
    step(std::pow(last_step, static_cast<double>(taken) / steps));
  }
  count_ = 0;
  return std::exchange(best_, std::nullopt);
}

}  // namespace nir::verifier
