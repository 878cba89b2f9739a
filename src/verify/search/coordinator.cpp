#include "src/verify/search/coordinator.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/bounds/exact.hpp"

namespace nir::verifier {
namespace {

/// How long a worker waits for a task before it does something else.
constexpr auto time_budget = std::chrono::microseconds(500);

/// The exact arithmetic that may go into checking one counterexample.
constexpr std::int64_t operations_to_confirm = 200'000;

}  // namespace

Coordinator::Coordinator(const Problem& problem, const Runnable& model, const VerifyOptions& options)
    : problem_(problem),
      model_(model),
      options_(options),
      checks_precision_(!options.arithmetic && notes_rounding(problem.network)),
      pools_{TaskPool(problem.query), TaskPool(problem.query)},
      has_ranges_(problem.query.regions.size()) {
  if (problem.query.regions.empty()) stop();
  if (problem.fused.finite) return;
  for (TaskPool& pool : pools_) {
    pool.give_up_all("the model has weights that are not finite, so nothing can be proved about it");
  }
}

void Coordinator::stop() {
  const std::scoped_lock lock(mutex_);
  stop_.request_stop();
  task_ready_.notify_all();
  ended_.notify_all();
}

bool Coordinator::acquire(Method method, Task& task) {
  std::unique_lock lock(mutex_);
  TaskPool& pool = pool_of(method);
  if (!pool.has_task()) wanted_[std::to_underlying(method)] = true;
  task_ready_.wait_for(lock, time_budget, [&] { return pool.has_task() || stop_.stop_requested(); });
  if (!pool.has_task()) return false;
  pool.take(task);
  return true;
}

void Coordinator::release(Method method) {
  std::unique_lock lock(mutex_);
  pool_of(method).release();
  const bool proved = pool_of(method).proved();
  lock.unlock();
  if (proved) stop();
}

void Coordinator::pass_on(Method method, Task task) {
  const std::scoped_lock lock(mutex_);
  pool_of(method).pass_on(std::move(task));
  wanted_[std::to_underlying(method)] = false;
  task_ready_.notify_all();
}

void Coordinator::give_up(Method method, std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  pool_of(method).give_up(reason);
}

void Coordinator::rule_out(Method method) {
  const std::scoped_lock lock(mutex_);
  pool_of(method).give_up_all({});
}

Prospect Coordinator::prospect(Method method) const {
  const std::scoped_lock lock(mutex_);
  const TaskPool& pool = pools_[std::to_underlying(method)];
  if (pool.exhausted()) return Prospect::none;
  return pool.has_given_up() ? Prospect::counterexample : Prospect::proof;
}

void Coordinator::note_ranges(std::size_t region, const Box& neurons) {
  std::unique_lock lock(mutex_);
  if (!checks_precision_ || has_ranges_[region]) return;
  has_ranges_[region] = true;
  if (ranges_.lower.empty()) ranges_ = neurons;
  widen(ranges_, neurons);
  if (++regions_with_ranges_ < has_ranges_.size()) return;
  lock.unlock();
  lost_precision_ =
      find_lost_precision({problem_.network, problem_.fused, hull_of(problem_.query), ranges_},
                          std::bind_front(sizes_in, std::cref(problem_.query), std::cref(problem_.network)));
  if (lost_precision_) stop();
}

bool Coordinator::rests_on_rounding(Candidate candidate, const Witness& witness) const {
  if (!witness.holds_in_float64) return true;
  candidate.inputs = witness.inputs;
  WorkBudget budget{.operations = operations_to_confirm, .stop = stop_token()};
  return witness.nearest_inputs.empty() && fails_in_reals(problem_, candidate, budget);
}

void Coordinator::propose(const Candidate& candidate, Origin origin) {
  const std::scoped_lock one_at_a_time(replay_mutex_);
  if (stop_.stop_requested()) return;
  std::optional<Witness> witness = replay(problem_, model_, candidate, origin);
  if (!witness || (options_.require_float64 && rests_on_rounding(candidate, *witness))) return;
  const bool best_kind = witness->holds_in_float64 || problem_.fused.rounds;
  {
    const std::scoped_lock lock(mutex_);
    witness_ = std::move(witness);
  }
  if (best_kind) stop();
}

void Coordinator::fail(std::exception_ptr error) {
  {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = std::move(error);
  }
  stop();
}

bool Coordinator::wait_until(Clock::time_point time) {
  std::unique_lock lock(mutex_);
  return ended_.wait_until(lock, time, [&] { return stop_.stop_requested(); });
}

bool Coordinator::winding_down() const {
  const std::scoped_lock lock(mutex_);
  return witness_ || std::ranges::all_of(pools_, &TaskPool::exhausted);
}

VerifyResult Coordinator::result(bool out_of_time) const {
  if (error_) std::rethrow_exception(error_);
  if (witness_) return {.verdict = Verdict::sat, .witness = witness_};
  const bool proved = std::ranges::any_of(pools_, &TaskPool::proved);
  std::optional<Diagnostic> lost = lost_precision_;
  if (proved && checks_precision_ && regions_with_ranges_ < has_ranges_.size()) {
    lost = find_lost_precision(problem_.network, problem_.fused, problem_.query,
                               std::bind_front(sizes_in, std::cref(problem_.query), std::cref(problem_.network)),
                               options_);
  }
  if (lost) return {.verdict = Verdict::unknown, .lost_precision = lost, .reason = to_string(*lost)};
  if (proved) return {.verdict = Verdict::unsat};
  if (out_of_time) return {.verdict = Verdict::timed_out};
  const auto* const given_up = std::ranges::find_if(pools_, [](const TaskPool& one) { return !one.reason().empty(); });
  return {.verdict = Verdict::unknown,
          .reason = std::string(given_up == pools_.end() ? "the search was stopped" : given_up->reason())};
}

}  // namespace nir::verifier
