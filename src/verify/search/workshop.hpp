#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "src/verify/certify/certifier.hpp"
#include "src/verify/search/coordinator.hpp"
#include "src/verify/search/hunter.hpp"
#include "src/verify/search/schedule.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// What one worker has done. Another thread may read it at any time.
struct alignas(128) Tally {
  std::atomic<std::uint64_t> domains = 0;
  std::atomic<double> operations = 0;
  std::atomic<double> bounding_seconds = 0;

  void add(std::uint64_t more_domains, double more_operations, Seconds time);
};

/// What all the workers of a search are given.
struct Commission {
  const Problem& problem;
  Coordinator& coordinator;
  Schedule& schedule;
  const TacticMaker& maker;
  std::size_t threads = 1;
  std::size_t memory = 0;  ///< For all of them together.
};

/// One worker's tools, which its strategies share.
class Workshop : public Commission {
 public:
  Workshop(const Commission& commission, Tally& own_tally, std::uint64_t seed);

  void examine(Domain& domain, PassObserver& observer);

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
  std::string_view settle(Method method, Domain& domain, bool last_chance);

  Tally& tally;
  std::stop_token stop;
  Certifier certifier;
  Hunter hunter;
  std::vector<std::unique_ptr<Tactic>> tactics;

 private:
  // Exact arithmetic is thousands of times slower. It starts with an allowance of operations, and earns more by the
  // box.
  std::int64_t exact_allowance_ = 100'000;
  std::int64_t exact_threshold_ = 0;  // The allowance at which it is worth trying again.
};

/// How a method bounds and splits the tasks that one worker holds.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Whether every part of its last task has been proved, passed on or given up.
  virtual bool idle() const = 0;

  /// Takes a task's contents, and may leave others whose storage can be used again.
  virtual void start(Task& task) = 0;

  /// Does a little work. Returns the share of the query that this proved.
  virtual double advance() = 0;

  /// Passes on a part of its work, if it has enough.
  virtual void share_work() = 0;

  /// Where the attack should look.
  virtual std::span<const Task> open_tasks() = 0;
};

}  // namespace nir::verifier
