#include "src/verify/search/coordinator.hpp"

#include <algorithm>
#include <utility>

#include "src/verify/certify/exact.hpp"

namespace nir::verifier {
namespace {

constexpr auto patience = std::chrono::microseconds(500);
constexpr std::size_t max_tasks_given_up = 256;
constexpr std::int64_t operations_to_confirm = 200'000;

/// A task keeps a plane for each of its constraints, so a region with very many cases makes several tasks.
std::size_t max_constraints_in_task(std::size_t inputs) {
  constexpr std::size_t max_plane_weights = std::size_t{1} << 22;
  return std::clamp<std::size_t>(max_plane_weights / (inputs + 1), max_block_lanes, 1024);
}

}  // namespace

void enclose(const Region& region, Box& box) {
  box.lower.resize(region.box.size());
  box.upper.resize(region.box.size());
  for (std::size_t i = 0; i < region.box.size(); ++i) {
    box.lower[i] = region.box[i].lower.rounded_down();
    box.upper[i] = region.box[i].upper.rounded_up();
  }
}

Coordinator::Coordinator(const Problem& problem, const Runnable& model, const VerifyOptions& options)
    : problem_(problem), model_(model), require_float64_(options.require_float64) {
  if (!problem.fused.finite && has_task()) {
    next_region_ = problem.query.regions.size();
    give_up("the model has weights that are not finite, so nothing can be proved about it");
  } else if (!has_task()) {
    stop();
  }
}

void Coordinator::stop() {
  const std::scoped_lock lock(mutex_);
  stop_.request_stop();
  task_ready_.notify_all();
  ended_.notify_all();
}

void Coordinator::make_root(Task& task) {
  const Region& region = problem_.query.regions[next_region_];
  Domain& domain = task.domain;
  domain.region = next_region_;
  enclose(region, domain.inputs);
  domain.neurons.lower.clear();
  domain.cuts.clear();
  domain.cases.clear();
  const std::size_t limit = max_constraints_in_task(region.box.size());
  for (std::size_t constraints = 0; constraints < limit && next_case_ < region.cases.size(); ++next_case_) {
    domain.cases.push_back(static_cast<std::uint32_t>(next_case_));
    constraints += region.cases[next_case_].size();
  }
  task.stalls = 0;
  task.share = static_cast<double>(domain.cases.size()) / static_cast<double>(region.cases.size()) /
               static_cast<double>(problem_.query.regions.size());
  if (next_case_ == region.cases.size()) {
    ++next_region_;
    next_case_ = 0;
  }
}

bool Coordinator::acquire(Task& task) {
  std::unique_lock lock(mutex_);
  if (!has_task()) wanted_ = true;
  task_ready_.wait_for(lock, patience, [&] { return has_task() || stop_.stop_requested(); });
  if (!has_task()) return false;
  if (passed_on_.empty()) {
    make_root(task);
  } else {
    task = std::move(passed_on_.back());
    passed_on_.pop_back();
  }
  ++busy_workers_;
  return true;
}

void Coordinator::release() {
  std::unique_lock lock(mutex_);
  const bool proved = --busy_workers_ == 0 && !has_task() && tasks_given_up_ == 0;
  lock.unlock();
  if (proved) stop();
}

void Coordinator::pass_on(const Task& task) {
  const std::scoped_lock lock(mutex_);
  passed_on_.push_back(task);
  wanted_ = false;
  task_ready_.notify_one();
}

void Coordinator::give_up(std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  if (tasks_given_up_++ == 0) reason_ = reason;
}

bool Coordinator::has_given_up() const {
  const std::scoped_lock lock(mutex_);
  return tasks_given_up_ > 0;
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
  if (!witness || (require_float64_ && rests_on_rounding(candidate, *witness))) return;
  const bool best_kind = witness->holds_in_float64;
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
  return witness_ || tasks_given_up_ >= max_tasks_given_up ||
         (tasks_given_up_ > 0 && busy_workers_ == 0 && !has_task());
}

VerifyResult Coordinator::result(bool out_of_time) const {
  if (error_) std::rethrow_exception(error_);
  if (witness_) return {.verdict = Verdict::sat, .witness = witness_};
  if (tasks_given_up_ == 0 && busy_workers_ == 0 && !has_task()) return {.verdict = Verdict::unsat};
  if (out_of_time) return {.verdict = Verdict::timed_out};
  return {.verdict = Verdict::unknown, .reason = std::string(tasks_given_up_ > 0 ? reason_ : "the search was stopped")};
}

}  // namespace nir::verifier
