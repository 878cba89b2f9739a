#include "src/verify/attack/attack.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "src/vectors/vector.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

std::size_t width_for(const FusedNetwork& network) {
  return network.neuron_count <= tuning::attack::most_neurons_for_wide_batch
             ? max_block_width
             : float_vectors_for(tuning::attack::small_batch);
}

struct Violation {
  double value = 0;  ///< Positive where the constraint fails.
  double size = 0;   ///< Of its terms.
};

Violation violation_of(const Constraint& constraint, auto&& input, auto&& output) {
  Violation violation;
  const auto add = [&](const Term& term, double variable) {
    violation.value += term.coefficient.rounded_down() * variable;
    violation.size += std::abs(term.coefficient.rounded_down() * variable);
  };
  for (const Term& term : constraint.inputs) add(term, input(term.index));
  for (const Term& term : constraint.outputs) add(term, output(term.index));
  violation.value -= constraint.bound.rounded_down();
  if (std::isnan(violation.value)) return {.value = infinity};
  if (constraint.strict && violation.value == 0) violation.value = std::numeric_limits<double>::min();
  return violation;
}

}  // namespace

Attack::Attack(const Problem& problem, std::uint64_t seed, std::stop_token stop)
    : problem_(problem),
      stop_(stop),
      ball_(rounded_ball(problem.query, problem.fused.input_size())),
      batch_(problem.fused, width_for(problem.fused), std::move(stop)),
      random_(seed),
      starts_(batch_.width() * float_lane_count) {
  for (auto* block : {&step_sizes_, &momenta_, &improved_}) block->resize(batch_.width());
  for (auto* blocks : {&lower_, &upper_, &shares_, &best_shares_, &mean_gradients_}) {
    blocks->resize(problem.fused.input_size() * batch_.width());
  }
}

void Attack::add(const Target& target, double step_size, double momentum, auto&& share_of) {
  Start& start = starts_[count_];
  start.best = {.region = target.region, .case_index = target.case_index, .violation = infinity};
  start.box = *target.box;
  for (std::size_t i = 0; i < start.box.lower.size(); ++i) {
    const std::size_t first = i * batch_.width();
    set_lane(&lower_[first], count_, static_cast<float>(start.box.lower[i]));
    set_lane(&upper_[first], count_, static_cast<float>(start.box.upper[i]));
    set_lane(&shares_[first], count_, static_cast<float>(std::min(1.0, std::max(0.0, share_of(i)))));
  }
  if (ball_) {
    // The start is projected along the way from the centre, unless it is inside already.
    std::vector<double> inwards(start.box.lower.size());
    for (std::size_t i = 0; i < inwards.size(); ++i) {
      inwards[i] = ball_->centre[i] -
                   std::lerp(start.box.lower[i], start.box.upper[i], lane_of(&shares_[i * batch_.width()], count_));
    }
    if (ball_->norm == Norm::l0 || ball_->usage(inwards) > ball_->inner_limit) move_in_ball(count_, inwards, 1);
  }
  set_lane(step_sizes_.data(), count_, static_cast<float>(step_size));
  set_lane(momenta_.data(), count_++, static_cast<float>(momentum));
}

void Attack::add_start(const Target& target, std::span<const double> point, double step_size, double momentum) {
  add(target, step_size, momentum,
      [&](std::size_t i) { return (point[i] - target.box->lower[i]) / (target.box->upper[i] - target.box->lower[i]); });
}

void Attack::add_random_start(const Target& target) {
  const bool few = problem_.fused.input_size() <= tuning::attack::most_inputs_without_momentum;
  const auto [least, most] = few ? tuning::attack::log2_step_size_without_momentum : tuning::attack::log2_step_size;
  const double step_size = std::exp2(std::uniform_real_distribution(least, most)(random_));
  // Extremes often lie on faces of the box, so some coordinates start there.
  std::uniform_real_distribution share(-tuning::attack::overhang, 1 + tuning::attack::overhang);
  add(target, step_size, few ? 0 : tuning::attack::momenta.at(random_() % tuning::attack::momenta.size()),
      [&](std::size_t) { return share(random_); });
}

void Attack::evaluate() {
  FloatLanes* inputs = batch_.input(0);
  for (std::size_t at = 0; at < shares_.size(); ++at) {
    inputs[at] = shares_[at] < 1 ? lower_[at] + (shares_[at] * (upper_[at] - lower_[at])) : upper_[at];
  }
  for (std::size_t at = 0; !problem_.input_types.empty() && at < shares_.size(); ++at) {
    if (problem_.is_integer(at / batch_.width())) inputs[at] = (inputs[at] + rounder<float>)-rounder<float>;
  }
  batch_.forward();
}

void Attack::measure() {
  for (std::size_t lane = 0; lane < count_; ++lane) {
    Start& start = starts_[lane];
    Violation worst{.value = -infinity};
    start.worst = nullptr;
    for (const std::uint32_t index : case_of(start.best)) {
      const Constraint& constraint = problem_.query.constraints[index];
      const Violation violation = violation_of(
          constraint, [&](std::size_t i) { return lane_of(batch_.input(i), lane); },
          [&](std::size_t i) { return lane_of(batch_.output(i), lane); });
      if (violation.value <= worst.value) continue;
      worst = violation;
      start.worst = &constraint;
    }
    const bool improved = worst.value <= start.best.violation;
    set_lane(improved_.data(), lane, improved ? 1 : 0);
    if (!improved) continue;
    start.best.violation = worst.value;
    start.rounding = tuning::attack::float32_noise * (1 + worst.size);
  }
  for (std::size_t first = 0; first < shares_.size(); first += improved_.size()) {
    for (std::size_t v = 0; v < improved_.size(); ++v) {
      best_shares_[first + v] = improved_[v] > 0 ? shares_[first + v] : best_shares_[first + v];
    }
  }
}

void Attack::seed_gradients() {
  batch_.clear();
  const auto weight = [](const Term& term) { return static_cast<float>(term.coefficient.rounded_down()); };
  for (std::size_t lane = 0; lane < count_; ++lane) {
    const Constraint* worst = starts_[lane].worst;
    if (worst == nullptr) continue;
    for (const Term& term : worst->inputs) set_lane(batch_.input(term.index), lane, weight(term));
    for (const Term& term : worst->outputs) set_lane(batch_.output(term.index), lane, weight(term));
  }
}

void Attack::seed_directions(std::uint64_t seed) {
  batch_.clear();
  std::minstd_rand random(seed);
  std::uniform_real_distribution weight(-1.0F, 1.0F);
  for (std::size_t i = 0; i < problem_.fused.output().size; ++i) {
    for (std::size_t lane = 0; lane < count_; ++lane) set_lane(batch_.output(i), lane, weight(random));
  }
}

// No gradient passes through an opaque layer, so each start tries a random point near its best.
void Attack::step_at_random(float scale) {
  std::uniform_real_distribution<float> direction(-tuning::attack::random_step_factor * scale,
                                                  tuning::attack::random_step_factor * scale);
  for (std::size_t first = 0; first < shares_.size(); first += step_sizes_.size()) {
    for (std::size_t lane = 0; lane < count_; ++lane) {
      const float share =
          lane_of(&best_shares_[first], lane) + (direction(random_) * lane_of(step_sizes_.data(), lane));
      set_lane(&shares_[first], lane, std::clamp(share, 0.0F, 1.0F));
    }
  }
}

// Goes so far towards the lowest point of a linear function in the ball, as Frank and Wolfe do.
void Attack::move_in_ball(std::size_t lane, std::span<const double> gradient, double fraction) {
  const Box& box = starts_[lane].box;
  std::vector<double> point(gradient.size());
  in_ball_.set(*ball_, box);
  in_ball_.lowest_inner_point(gradient, point);
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (!(box.upper[i] > box.lower[i])) continue;
    FloatLanes* shares = &shares_[i * batch_.width()];
    const double target = std::clamp((point[i] - box.lower[i]) / (box.upper[i] - box.lower[i]), 0.0, 1.0);
    set_lane(shares, lane, static_cast<float>(std::lerp(lane_of(shares, lane), target, fraction)));
  }
}

// Between two points that change few elements, more change. So there each step goes all the way.
void Attack::step_in_ball(float scale) {
  std::vector<double> gradient(problem_.fused.input_size());
  std::normal_distribution<float> noise;
  for (std::size_t lane = 0; lane < count_; ++lane) {
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      FloatLanes* means = &mean_gradients_[i * batch_.width()];
      const float own = problem_.fused.has_opaque_layer() ? noise(random_) : lane_of(batch_.input(i), lane);
      const float mean = own + (lane_of(momenta_.data(), lane) * lane_of(means, lane));
      set_lane(means, lane, mean);
      gradient[i] = std::isfinite(mean) ? mean : 0;
    }
    move_in_ball(lane, gradient,
                 ball_->norm == Norm::l0 ? 1 : std::min(1.0F, 2 * scale * lane_of(step_sizes_.data(), lane)));
  }
}

void Attack::step(float scale) {
  if (ball_) {
    step_in_ball(scale);
    return;
  }
  if (problem_.fused.has_opaque_layer()) {
    step_at_random(scale);
    return;
  }
  const FloatLanes* gradients = batch_.input(0);
  const FloatLanes zero{};
  for (std::size_t first = 0; first < shares_.size(); first += step_sizes_.size()) {
    for (std::size_t v = 0; v < step_sizes_.size(); ++v) {
      const std::size_t at = first + v;
      const FloatLanes mean = gradients[at] + (momenta_[v] * mean_gradients_[at]);
      mean_gradients_[at] = mean;
      const FloatLanes length = scale * step_sizes_[v];
      const FloatLanes move = (mean < 0 ? length : zero) - (mean > 0 ? length : zero);
      shares_[at] = smaller(broadcast<FloatLanes>(1), larger(zero, shares_[at] + move));
    }
  }
}

bool Attack::every_region_is_met() const {
  const auto starts = std::span(starts_).first(count_);
  return std::ranges::all_of(starts, [&](const Start& start) {
    return std::ranges::any_of(starts, [&](const Start& other) {
      return other.best.region == start.best.region && other.best.violation <= 0;
    });
  });
}

Candidate Attack::best_point(std::size_t start) const {
  const Start& from = starts_[start];
  Candidate candidate{.region = from.best.region, .case_index = from.best.case_index, .inputs = from.box.lower};
  for (std::size_t i = 0; i < candidate.inputs.size(); ++i) {
    const double share = lane_of(&best_shares_[i * batch_.width()], start);
    candidate.inputs[i] = std::lerp(from.box.lower[i], from.box.upper[i], share);
    // A share has only the precision of float32, and an element that has not moved must not seem to.
    const double blur = 0x1p-22 * (from.box.upper[i] - from.box.lower[i]);
    if (ball_ && ball_->weights[i] > 0 && std::abs(candidate.inputs[i] - ball_->centre[i]) <= blur) {
      candidate.inputs[i] = ball_->centre[i];
    }
    if (problem_.is_integer(i)) candidate.inputs[i] = std::nearbyint(candidate.inputs[i]);
  }
  return candidate;
}

bool Attack::holds_in_float64(const Candidate& candidate) const {
  const std::vector<double> outputs = problem_.network.evaluate(candidate.inputs)[problem_.network.output()];
  const auto holds = [&](std::uint32_t index) {
    const auto input = [&](std::size_t i) { return candidate.inputs[i]; };
    return violation_of(problem_.query.constraints[index], input, [&](std::size_t i) { return outputs[i]; }).value <= 0;
  };
  return std::ranges::all_of(case_of({.region = candidate.region, .case_index = candidate.case_index}), holds);
}

std::vector<Candidate> Attack::collect_candidates() {
  std::vector<std::size_t> near;
  for (std::size_t lane = 0; lane < count_; ++lane) {
    const Start& start = starts_[lane];
    outcomes_.push_back(start.best);
    if (start.best.violation < infinity && start.best.violation <= start.rounding) near.push_back(lane);
  }
  std::ranges::sort(near, {}, [&](std::size_t lane) { return starts_[lane].best.violation; });
  std::vector<std::size_t> regions_seen;
  std::vector<Candidate> found;
  for (const std::size_t lane : near) {
    const Start& start = starts_[lane];
    if (std::ranges::contains(regions_seen, start.best.region)) continue;
    regions_seen.push_back(start.best.region);
    Candidate candidate = best_point(lane);
    if (start.best.violation <= -start.rounding || holds_in_float64(candidate)) found.push_back(std::move(candidate));
  }
  return found;
}

std::vector<Candidate> Attack::run(int steps, Initialization initialization) {
  outcomes_.clear();
  if (steps > 0) std::ranges::fill(mean_gradients_, FloatLanes{});
  // The longer the descent, the finer its last steps.
  const double last_step =
      std::min(tuning::attack::largest_last_step, tuning::attack::last_step_times_steps / std::max(steps, 1));
  const std::uint64_t directions = random_();
  const double leak = initialization == Initialization::leak
                          ? std::exp2(std::uniform_real_distribution(tuning::attack::log2_leak.least,
                                                                     tuning::attack::log2_leak.most)(random_))
                          : 0;
  int end = steps;
  for (int taken = 0; count_ > 0; ++taken) {
    evaluate();
    if (stop_.stop_requested()) break;
    measure();
    if (taken + tuning::attack::steps_after_success < end && every_region_is_met()) {
      end = taken + tuning::attack::steps_after_success;
    }
    if (taken == end) break;
    const double progress = static_cast<double>(taken) / steps;
    if (initialization == Initialization::diversify && progress < tuning::attack::diversifying_share) {
      seed_directions(directions);
    } else {
      seed_gradients();
    }
    batch_.backward(static_cast<float>(leak * std::max(0.0, 1 - (tuning::attack::leak_decay * progress))));
    step(static_cast<float>(std::pow(last_step, progress)));
  }
  std::vector<Candidate> found = collect_candidates();
  count_ = 0;
  return found;
}

}  // namespace nir::verifier
