#include "src/verify/search/worker_context.hpp"

#include <algorithm>

#include "src/verify/bounds/exact.hpp"

namespace nir::verifier {
namespace {

constexpr std::int64_t exact_allowance_per_box = 2;
constexpr std::int64_t last_chance_operations = 1'000'000;

/// For a value that one thread writes.
template <class T>
void increase(std::atomic<T>& total, T amount) {
  total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

void WorkerStatistics::add(std::uint64_t more_domains, double more_operations, Seconds time) {
  increase(domains, more_domains);
  increase(operations, more_operations);
  increase(bounding_seconds, time.count());
}

WorkerContext::WorkerContext(const SearchContext& search, WorkerStatistics& own_statistics, std::uint64_t seed)
    : SearchContext(search),
      statistics(own_statistics),
      stop(coordinator.stop_token()),
      propagator(problem.fused, problem.query, stop),
      attack(problem, coordinator, seed) {
  const TacticContext context{
      .problem = problem, .stop = stop, .threads = static_cast<unsigned>(threads), .memory = memory};
  tactics = make_tactics(context);
  if (maker) tactics.insert(tactics.begin(), maker(context));
}

void WorkerContext::propagate(Domain& domain, PassObserver& observer) {
  const Clock::time_point start = Clock::now();
  const double operations = propagator.operations();
  // Until the only root has been examined, the other workers have nothing to prove.
  const bool is_root = domain.pre_activations.lower.empty();
  const bool is_whole_region = is_root && problem.input_types.empty();
  propagator.propagate(domain, observer, is_root && problem.query.regions.size() == 1 ? threads : 1);
  if (is_whole_region && !stop.stop_requested()) coordinator.note_ranges(domain.region, domain.pre_activations);
  statistics.add(1, propagator.operations() - operations, Clock::now() - start);
  exact_allowance_ += exact_allowance_per_box;
}

std::string_view WorkerContext::try_exactly(Method method, Domain& domain, bool last_chance) {
  const bool decisive = last_chance && coordinator.prospect(method) == Prospect::proof;
  ExactOutcome outcome{.decided = false};
  if (decisive || exact_allowance_ > exact_threshold_) {
    const std::int64_t granted = decisive ? last_chance_operations : exact_allowance_;
    WorkBudget budget{.operations = granted, .stop = stop};
    outcome = decide_exactly(problem, domain, budget);
    const std::int64_t spent = granted - budget.operations;
    exact_allowance_ = std::max<std::int64_t>(0, exact_allowance_ - spent);
    exact_threshold_ = outcome.decided ? spent : 2 * spent;
  }
  for (const Candidate& candidate : outcome.candidates) {
    attack.improve(candidate);
    coordinator.propose(candidate, Origin::exact_solution);
  }
  if (!last_chance || domain.proved()) return {};
  if (stop.stop_requested()) return "the search was stopped";
  return outcome.candidates.empty()
             ? "a part of the region could be neither proved nor split any further"
             : "there is a counterexample in real arithmetic, but none was found for the model as it runs";
}

}  // namespace nir::verifier
