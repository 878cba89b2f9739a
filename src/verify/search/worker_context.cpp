#include "src/verify/search/worker_context.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <string_view>
#include <utility>

#include "src/verify/network/rounding.hpp"
#include "src/verify/network/traversal.hpp"
#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

/// For a value that one thread writes.
template <class T>
void increase(std::atomic<T>& total, T amount) {
  total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

/// The number with the fewest binary digits.
double simplest_between(double lower, double upper) {
  if (lower <= 0 && upper >= 0) return 0;
  if (upper < 0) return -simplest_between(-upper, -lower);
  double step = std::exp2(std::floor(std::log2(upper)));
  while (step > 0x1p-53 * upper && std::floor(upper / step) * step < lower) step /= 2;
  return std::floor(upper / step) * step;
}

/// Why a part that bounds cannot decide is not settled exactly.
std::string_view obstacle_to_exactness(const Problem& problem) {
  if (problem.query.ball) {
    return "a part of the region could be neither proved nor split any further: it has no margin, and exact arithmetic "
           "does not cover a ball";
  }
  if (problem.fused.has_opaque_layer()) return "a part of the region could be neither proved nor split any further";
  if (!problem.fused.only_relus) {
    return "a part of the region could be neither proved nor split any further: it has no margin, and exact arithmetic "
           "only encloses curves and products";
  }
  return "a part of the region could be neither proved nor split any further: it has no margin, and exact arithmetic "
         "met its limit or a weight that is not exact";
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
      prover(ledger, stop),
      attack(problem, coordinator, seed) {
  const TacticContext context{.problem = problem,
                              .prover = prover,
                              .stop = stop,
                              .threads = static_cast<unsigned>(bounding_threads),
                              .memory = memory};
  tactics = make_tactics(context);
  if (maker) tactics.insert(tactics.begin(), maker(context));
}

void WorkerContext::propagate(Task& task, PassObserver& observer) {
  Subproblem& subproblem = task.subproblem;
  const Clock::time_point start = Clock::now();
  const double operations = prover.propagator().operations();
  // Until the only root has been bounded, the other workers have nothing to prove.
  const bool is_root = subproblem.domain().pre_activations.lower.empty();
  prover.propagate(subproblem, observer, is_root && problem.query.regions.size() == 1 ? bounding_threads : 1);
  double least = infinity;
  for (const Propagator::OpenCase& open : prover.propagator().open_cases()) {
    least = std::min(least, prover.propagator().least_value(open, subproblem.domain(), subproblem.domain().inputs));
  }
  task.bound = std::max(task.bound, least);
  if (is_root && !subproblem.proved() && !stop.stop_requested()) {
    coordinator.note_root(subproblem.domain());
    WorkBudget budget{.operations = tuning::exact::for_contradictions, .stop = stop};
    close_contradictions(problem, subproblem, budget);
  }
  if (is_root && ledger.has_lost_precision()) coordinator.stop();
  statistics.add(1, prover.propagator().operations() - operations, Clock::now() - start);
  exact_allowance_ += tuning::exact::allowance_per_box;
}

Doubt WorkerContext::try_exactly(Method method, bool last_chance, auto&& decide) {
  const bool decisive = last_chance && coordinator.prospect(method) == Prospect::proof;
  ExactOutcome outcome{.decided = false};
  if (decisive || exact_allowance_ > exact_threshold_) {
    const std::int64_t granted = decisive ? tuning::exact::last_chance : exact_allowance_;
    WorkBudget budget{.operations = granted, .stop = stop};
    outcome = decide(budget);
    const std::int64_t spent = granted - budget.operations;
    exact_allowance_ = std::max<std::int64_t>(0, exact_allowance_ - spent);
    exact_threshold_ = outcome.decided ? spent : 2 * spent;
  }
  for (const Candidate& candidate : outcome.candidates) {
    attack.improve(candidate);
    coordinator.propose(candidate, Origin::exact_solution);
  }
  if (stop.stop_requested()) return {"the search was stopped"};
  return {outcome.candidates.empty()
              ? obstacle_to_exactness(problem)
              : "there is a counterexample in real arithmetic, but none was found for the model as it runs"};
}

// A property that holds everywhere but at one point, as a Lyapunov function's may, fails at a round number.
void WorkerContext::propose_simplest_points(const Domain& domain) {
  Box whole;
  enclose(problem.query.regions[domain.region], whole);
  for (const Box* box : {&domain.inputs, &std::as_const(whole)}) {
    Candidate candidate{.region = domain.region};
    candidate.inputs.assign_range(std::views::zip_transform(simplest_between, box->lower, box->upper));
    const std::vector<double> outputs = outputs_at(problem.network, candidate.inputs);
    for (const std::uint32_t index : domain.cases) {
      candidate.case_index = index;
      if (meets(problem.query, problem.query.regions[domain.region].cases[index], candidate.inputs, outputs)) {
        coordinator.propose(candidate, Origin::search);
      }
    }
  }
}

std::optional<Doubt> WorkerContext::try_exactly(Subproblem& subproblem, bool last_chance) {
  if (!std::exchange(has_proposed_simplest_, true) ||
      (last_chance && coordinator.prospect(Method::input_splitting) == Prospect::proof)) {
    propose_simplest_points(subproblem.domain());
  }
  const Doubt doubt = try_exactly(Method::input_splitting, last_chance,
                                  [&](WorkBudget& budget) { return decide_exactly(subproblem, budget); });
  return last_chance && !subproblem.proved() ? std::optional(doubt) : std::nullopt;
}

std::optional<Doubt> WorkerContext::try_exactly(Leaf& leaf) {
  const Doubt doubt =
      try_exactly(Method::neuron_splitting, true, [&](WorkBudget& budget) { return decide_exactly(leaf, budget); });
  return leaf.bound() > 0 ? std::nullopt : std::optional(doubt);
}

}  // namespace nir::verifier
