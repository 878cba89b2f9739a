#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/bounds.hpp>

#include "src/verify/attack/batch.hpp"
#include "src/verify/problem.hpp"

namespace nir::verifier {

/// Looks for counterexamples by projected gradient descent from a batch of starts. It only proposes them.
class Attack {
 public:
  /// Where a start may move, and which case it tries to meet.
  struct Aim {
    std::size_t region = 0;
    std::uint32_t case_index = 0;
    const Box* box = nullptr;
  };

  Attack(const Problem& problem, std::uint64_t seed, std::stop_token stop);

  bool full() const { return count_ == max_block_lanes; }

  /// The first step is `stride` times the width of the box.
  void add_start(const Aim& aim, std::span<const double> point, double stride);
  void add_random_start(const Aim& aim);

  /// Moves every start for so many steps, and forgets them. Of the points that met their case, returns the one with
  /// the widest margin, which is the likeliest to hold in other runtimes too.
  std::optional<Candidate> run(int steps);

 private:
  struct Start {
    std::size_t region = 0;
    std::uint32_t case_index = 0;
    const Constraint* worst = nullptr;  // Where it is now, the one that it is farthest from meeting.
  };

  using Block = std::array<Lanes, max_block_width>;

  const Case& case_of(const Start& start) const { return query_->regions[start.region].cases[start.case_index]; }
  double excess(const Constraint& constraint, std::size_t lane);
  void measure();
  void seed_gradients();
  void step(double scale);

  const Query* query_;
  std::stop_token stop_;
  Batch batch_;
  std::mt19937_64 random_;
  std::array<Start, max_block_lanes> starts_;
  std::size_t count_ = 0;
  Block strides_{};
  // By input.
  std::vector<Block> points_;
  std::vector<Block> lower_;
  std::vector<Block> upper_;
  std::vector<double> scratch_point_;

  double best_excess_ = 0;
  std::optional<Candidate> best_;
};

}  // namespace nir::verifier
