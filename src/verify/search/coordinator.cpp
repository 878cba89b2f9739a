#include "src/verify/search/coordinator.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/loosest_layer.hpp"

namespace nir::verifier {
namespace {

/// How long a worker waits for a task before it does something else.
constexpr auto longest_wait = std::chrono::microseconds(tuning::schedule::wait_microseconds);

}  // namespace

Coordinator::Coordinator(Ledger& ledger, const Runnable& model, const VerifyOptions& options)
    : problem_(ledger.problem()),
      model_(model),
      options_(options),
      pools_{TaskPool(ledger, Method::input_splitting), TaskPool(ledger, Method::neuron_splitting)} {
  if (problem_.query.regions.empty()) stop();
  if (problem_.fused.finite) return;
  for (TaskPool& pool : pools_) {
    pool.give_up_all(Doubt{"the model has weights that are not finite, so nothing can be proved about it"});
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
  task_ready_.wait_for(lock, longest_wait, [&] { return pool.has_task() || stop_.stop_requested(); });
  if (!pool.has_task()) return false;
  pool.take(task);
  return true;
}

void Coordinator::release(Method method) {
  std::unique_lock lock(mutex_);
  pool_of(method).release();
  const bool succeeded = pool_of(method).succeeded();
  lock.unlock();
  if (succeeded) stop();
}

void Coordinator::pass_on(Method method, Task task) {
  const std::scoped_lock lock(mutex_);
  pool_of(method).pass_on(std::move(task));
  wanted_[std::to_underlying(method)] = false;
  task_ready_.notify_all();
}

void Coordinator::give_up(Method method, std::optional<Doubt> doubt) {
  const std::scoped_lock lock(mutex_);
  pool_of(method).give_up(doubt);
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

void Coordinator::propose(const Candidate& candidate, Origin origin) {
  const std::scoped_lock one_at_a_time(replay_mutex_);
  if (stop_.stop_requested()) return;
  std::optional<Witness> witness = replay(problem_, model_, candidate, origin);
  if (!witness || (options_.require_float64 && rests_on_rounding(problem_, candidate, *witness, stop_token()))) return;
  const bool best_kind = witness->holds_in_float64 || problem_.fused.rounds;
  {
    const std::scoped_lock lock(mutex_);
    witness_ = std::move(witness);
  }
  if (best_kind) stop();
}

void Coordinator::note_root(const Domain& root) {
  const std::scoped_lock lock(mutex_);
  if (root_.proved()) root_ = root;
}

void Coordinator::note_closest(const Candidate& candidate, double margin) {
  const std::scoped_lock lock(mutex_);
  if (closest_margin_ && *closest_margin_ <= margin) return;
  closest_ = candidate;
  closest_margin_ = margin;
}

void Coordinator::note_open_work(Method method, const Strategy& strategy) {
  const std::scoped_lock lock(mutex_);
  strategy.report(pool_of(method).held_by_workers);
}

// Each method covers the whole query, so the better of the two counts.
Standing Coordinator::standing() const {
  Standing standing{.closest_margin = closest_margin_, .closest_inputs = closest_.inputs};
  for (const Region& region : problem_.query.regions) standing.cases += region.cases.size();
  standing.open_cases = standing.cases;
  for (const TaskPool& pool : pools_) {
    const std::optional<OpenWork> open = pool.open_work();
    if (!open || open->cases.empty()) continue;
    standing.open_cases = std::min(standing.open_cases, open->cases.size());
    if (open->bound > standing.proved_margin.value_or(-std::numeric_limits<double>::infinity())) {
      standing.proved_margin = std::min(open->bound, 0.0);
    }
  }
  if (!root_.proved()) find_loosest_layer(problem_, root_, standing);
  return standing;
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
  if (std::ranges::any_of(pools_, &TaskPool::succeeded)) {
    return {.reason = "the search ended with a part of the region unaccounted for, which is a fault of nir"};
  }
  if (out_of_time) return {.verdict = Verdict::timed_out, .standing = standing()};
  for (const TaskPool& pool : pools_) {
    if (const std::optional<Doubt>& doubt = pool.doubt()) {
      return {.reason = std::string(doubt->reason), .standing = standing()};
    }
  }
  return {.reason = "the search was stopped", .standing = standing()};
}

}  // namespace nir::verifier
