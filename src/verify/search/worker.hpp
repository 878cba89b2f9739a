#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "src/verify/certify/certifier.hpp"
#include "src/verify/search/coordinator.hpp"
#include "src/verify/search/hunter.hpp"
#include "src/verify/search/split_chooser.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// What one worker has done. Another thread may read it at any time.
struct alignas(128) Tally {
  std::atomic<double> proved_share = 0;
  std::atomic<std::uint64_t> domains = 0;
  std::atomic<double> operations = 0;
  std::atomic<double> bounding_seconds = 0;
};

/// One thread of the branch and bound. It works depth first, so that memory grows only with the depth, and on a stack
/// whose tasks keep their storage, so that it soon stops allocating.
class Worker {
 public:
  Worker(const Problem& problem, Coordinator& coordinator, Tally& tally, std::uint64_t seed, const TacticMaker& maker);

  /// Returns when the search is stopped.
  void run();

  /// Roughly the most that a worker holds.
  static std::size_t bytes_needed(const FusedNetwork& network);

 private:
  void work_on_stack();
  void hunt();
  bool hunt_is_due() const;
  void share_work();
  void examine(Domain& domain);
  bool consult(void (Tactic::*hook)(Domain&, Findings&));
  void advance();
  bool within_rounding(const Domain& domain) const;
  void settle(Task& task, bool last_chance);
  void split(const InputSplit& where);
  void pop_proved();

  const Problem& problem_;
  Coordinator& coordinator_;
  Tally& tally_;
  std::stop_token stop_;
  Certifier certifier_;
  SplitChooser chooser_;
  Hunter hunter_;
  std::vector<std::unique_ptr<Tactic>> tactics_;

  std::vector<Task> stack_{1};
  std::size_t depth_ = 0;  // The tasks from here on are spare.
  std::size_t max_depth_;

  Clock::time_point started_ = Clock::now();
  Clock::duration time_hunting_{};

  bool met_boundary_ = false;
  // Exact arithmetic is thousands of times slower. It starts with an allowance of operations, and earns more by the
  // box.
  std::int64_t exact_allowance_ = 100'000;
  std::int64_t exact_threshold_ = 0;  // The allowance at which it is worth trying again.
};

}  // namespace nir::verifier
