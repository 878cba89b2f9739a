#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "src/verify/bounds/propagator.hpp"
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

  void add(std::uint64_t more_domains, double more_operations, Seconds time);
};

/// What all the workers of a search are given.
struct SearchContext {
  const Problem& problem;
  Coordinator& coordinator;
  Schedule& schedule;
  const TacticMaker& maker;
  std::size_t threads = 1;
  std::size_t memory = 0;  ///< For all of them together.
};

/// One worker's tools, which its strategies share.
class WorkerContext : public SearchContext {
 public:
  WorkerContext(const SearchContext& search, WorkerStatistics& own_statistics, std::uint64_t seed);

  void propagate(Domain& domain, PassObserver& observer);

  /// Calls `ask(tactic, findings)` on each tactic while the domain is open, and replays their candidates.
  /// Returns the reason if one gives it up.
  std::string_view consult(const Domain& domain, auto&& ask) {
    Findings findings;
    for (const auto& tactic : tactics) {
      if (!domain.proved() && findings.give_up.empty()) ask(*tactic, findings);
    }
    for (const Candidate& candidate : findings.candidates) coordinator.propose(candidate, Origin::exact_solution);
    return findings.give_up;
  }

  /// Tries exact arithmetic, if this is the domain's last chance or the allowance has grown enough. Returns the reason
  /// to give the domain up if it stays open at its last chance.
  std::string_view try_exactly(Method method, Domain& domain, bool last_chance);

  WorkerStatistics& statistics;
  std::stop_token stop;
  Propagator propagator;
  AttackDriver attack;
  std::vector<std::unique_ptr<Tactic>> tactics;

 private:
  // Exact arithmetic is thousands of times slower. It has an allowance of operations, which each box adds to.
  std::int64_t exact_allowance_ = 100'000;
  std::int64_t exact_threshold_ = 0;  // The allowance at which it is worth trying again.
};

}  // namespace nir::verifier
