#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/bounds.hpp>

#include "src/verify/attack/batch.hpp"
#include "src/verify/bounds/ball.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// Looks for counterexamples by projected gradient descent (PGD) from a batch of starts. It only proposes them.
/// A point is held as `t` in [0, 1], with `x = lower + t (upper - lower)`, so float32 resolves even a tiny box.
class Attack {
 public:
  /// Where a start may move, and which case it tries to meet.
  struct Target {
    std::size_t region = 0;
    std::uint32_t case_index = 0;
    const Box* box = nullptr;
  };

  /// How near a start came to its case.
  struct Outcome {
    std::size_t region = 0;
    std::uint32_t case_index = 0;
    double violation = 0;  ///< The most by which a constraint fails at its best point. Not positive if none does.
  };

  /// How a descent begins. Around a point that a model was trained on, the plain gradient often leads nowhere.
  enum class Initialization : std::uint8_t {
    none,
    diversify,  ///< Each start first pushes the outputs in a direction of its own (output diversification).
    leak,       ///< Inactive neurons pass a little of the gradient, so that a descent can turn them on.
  };

  Attack(const Problem& problem, std::uint64_t seed, std::stop_token stop);

  /// How many starts make a batch: fewer in a large network, where each step is dear.
  std::size_t capacity() const { return starts_.size(); }
  bool full() const { return count_ == capacity(); }

  /// The first step is `step_size` times the width of the box. Steps follow the sign of `m = gradient + momentum * m`.
  void add_start(const Target& target, std::span<const double> point, double step_size, double momentum = 0);
  void add_random_start(const Target& target);

  /// Moves every start for at most so many steps, and makes room for new ones. For each region, of the points that
  /// met their case, returns the one with the widest margin, which is the likeliest to hold in other runtimes too.
  std::vector<Candidate> run(int steps, Initialization initialization = Initialization::none);

  /// Of each start of the last run, until the next is added.
  std::span<const Outcome> outcomes() const { return outcomes_; }
  Candidate best_point(std::size_t start) const;

 private:
  struct Start {
    Outcome best;
    double rounding = 0;  // An estimate of the float32 error in that violation.
    Box box;
    const Constraint* worst = nullptr;  // The most violated constraint at the current point.
  };

  const Case& case_of(const Outcome& target) const {
    return problem_.query.regions[target.region].cases[target.case_index];
  }
  void add(const Target& target, double step_size, double momentum, auto&& share_of);
  void evaluate();
  void measure();
  void seed_gradients();
  void seed_directions(std::uint64_t seed);
  void step(float scale);
  void step_at_random(float scale);
  void move_in_ball(std::size_t lane, std::span<const double> gradient, double fraction);
  void step_in_ball(float scale);
  bool every_region_is_met() const;
  bool holds_in_float64(const Candidate& candidate) const;
  std::vector<Candidate> collect_candidates();

  Problem problem_;
  std::stop_token stop_;
  std::shared_ptr<const RoundedBall> ball_;
  BallMinimiser in_ball_;
  Batch batch_;
  std::mt19937_64 random_;
  std::vector<Start> starts_;
  std::size_t count_ = 0;
  std::vector<Outcome> outcomes_;

  // By start.
  std::vector<FloatLanes> step_sizes_;
  std::vector<FloatLanes> momenta_;
  std::vector<FloatLanes> improved_;  // One if the last point was its best, else zero.
  // By input, then by start.
  std::vector<FloatLanes> lower_;
  std::vector<FloatLanes> upper_;
  std::vector<FloatLanes> shares_;
  std::vector<FloatLanes> best_shares_;
  std::vector<FloatLanes> mean_gradients_;
};

}  // namespace nir::verifier
