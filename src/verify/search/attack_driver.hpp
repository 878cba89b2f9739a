#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "src/verify/attack/attack.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/search/coordinator.hpp"

namespace nir::verifier {

/// Decides where one worker's attack starts, and hands what it finds to the coordinator.
class AttackDriver {
 public:
  AttackDriver(const Problem& problem, Coordinator& coordinator, std::uint64_t seed);

  /// One batch of descents, from random points of the whole query and of the tasks that are still open. The cases with
  /// the least violation so far get the most starts.
  void run(std::span<const Domain* const> open_domains);

  /// Notes the corner of a domain where a linear bound is lowest. Corners are tried when there is a batch of them.
  void probe(const Domain& domain, std::uint32_t case_index, const LinearBound& linear_bound);

  /// Descends from a point that meets its case, or nearly, to widen its margin.
  void improve(const Candidate& candidate);

 private:
  std::size_t random_below(std::size_t count);
  void try_probes();
  void descend(int steps, Attack::Initialization initialization = Attack::Initialization::none);
  int next_steps();
  std::uint32_t promising_case(std::size_t region, std::size_t count, auto&& case_at);
  void add_random_start(std::span<const Domain* const> open_domains);
  void add_start_near_best();
  void learn();

  const Query* query_;
  Coordinator* coordinator_;
  Attack attack_;
  std::mt19937_64 random_;
  Box region_box_;
  std::vector<double> corner_;
  bool many_inputs_;
  unsigned rounds_ = 0;
  std::vector<std::vector<float>> least_violation_;  // By region and case. Minus infinity until it is first tried.
  Candidate best_;                                   // The point that has come nearest to its case.
  double best_violation_ = infinity;
};

}  // namespace nir::verifier
