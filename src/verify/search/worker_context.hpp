#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/attack_driver.hpp"
#include "src/verify/search/coordinator.hpp"
#include "src/verify/search/schedule.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// What one worker has done. Another thread may read it at any time.
struct alignas(128) WorkerStatistics {
  std::atomic<std::uint64_t> domains = 0;
  std::atomic<double> operations = 0;
  std::atomic<double> bounding_seconds = 0;
  std::array<std::atomic<double>, method_count> lowest_estimates{infinity, infinity};

  void add(std::uint64_t more_domains, double more_operations, Seconds time);
};

/// What all the workers of a search are given.
struct SearchContext {
  const Problem& problem;
  Ledger& ledger;
  Coordinator& coordinator;
  Schedule& schedule;
  const TacticMaker& maker;
  std::size_t threads = 1;
  std::size_t bounding_threads = 1;  ///< For a root or for tightening. They take less memory, so there may be more.
  std::size_t memory = 0;            ///< For all of them together.
};

/// One worker's tools, which its strategies share.
class WorkerContext : public SearchContext {
 public:
  WorkerContext(const SearchContext& search, WorkerStatistics& own_statistics, std::uint64_t seed);

  void propagate(Task& task, PassObserver& observer);

  /// Calls `ask(tactic, findings)` on each tactic while `is_open()`, and replays their candidates.
  std::optional<Doubt> consult(auto&& is_open, auto&& ask) {
    Findings findings;
    for (const auto& tactic : tactics) {
      if (is_open() && !findings.give_up) ask(*tactic, findings);
    }
    for (const Candidate& candidate : findings.candidates) coordinator.propose(candidate, Origin::exact_solution);
    return findings.give_up;
  }

  std::optional<Doubt> consult(Subproblem& subproblem, void (Tactic::*ask)(Subproblem&, Findings&)) {
    return consult([&] { return !subproblem.proved(); },
                   [&](Tactic& tactic, Findings& findings) { (tactic.*ask)(subproblem, findings); });
  }

  /// Tries exact arithmetic, if this is the last chance or the allowance has grown enough. There is a doubt only if it
  /// stays open at its last chance.
  std::optional<Doubt> try_exactly(Subproblem& subproblem, bool last_chance);
  std::optional<Doubt> try_exactly(Leaf& leaf);

  WorkerStatistics& statistics;
  std::stop_token stop;
  Prover prover;
  AttackDriver attack;
  std::vector<std::unique_ptr<Tactic>> tactics;

 private:
  /// Returns the reason to give if the domain stays open.
  Doubt try_exactly(Method method, bool last_chance, auto&& decide);

  void propose_simplest_points(const Domain& domain);

  bool has_proposed_simplest_ = false;
  // Exact arithmetic is thousands of times slower. It has an allowance of operations, which each box adds to.
  std::int64_t exact_allowance_ = tuning::exact::first_allowance;
  std::int64_t exact_threshold_ = 0;  // The allowance at which it is worth trying again.
};

}  // namespace nir::verifier
