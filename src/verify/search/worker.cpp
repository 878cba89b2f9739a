#include "src/verify/search/worker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/verify/certify/exact.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t stack_bytes = std::size_t{256} << 20;
constexpr std::size_t least_depth = 16;

constexpr std::int64_t exact_allowance_per_box = 2;
constexpr std::int64_t last_chance_operations = 1'000'000;

/// A plane's tolerance counts the rounding of the last stage only.
constexpr double rounding_of_all_stages = 256;

std::size_t task_bytes(const FusedNetwork& network) {
  return sizeof(Task) + (2 * sizeof(double) * (network.neuron_count + (2 * network.input_size())));
}

/// Well below the spacing of float32, halving a range no longer helps.
bool can_split(const Box& box, std::size_t input) {
  if (box.lower.empty()) return false;
  const double size = std::max(-box.lower[input], box.upper[input]);
  return box.upper[input] - box.lower[input] > (0x1p-32 * size) + 0x1p-160;
}

/// For a value that one thread writes.
template <class T>
void add(std::atomic<T>& total, T amount) {
  total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

Worker::Worker(const Problem& problem, Coordinator& coordinator, Tally& tally, std::uint64_t seed,
               const TacticMaker& maker)
    : problem_(problem),
      coordinator_(coordinator),
      tally_(tally),
      stop_(coordinator.stop_token()),
      certifier_(problem.fused, problem.query, stop_),
      chooser_(certifier_),
      hunter_(problem, coordinator, seed),
      tactics_(make_tactics({.problem = problem, .stop = stop_})),
      max_depth_(std::max(least_depth, stack_bytes / task_bytes(problem.fused))) {
  if (maker) tactics_.insert(tactics_.begin(), maker({.problem = problem, .stop = stop_}));
}

std::size_t Worker::bytes_needed(const FusedNetwork& network) {
  const std::size_t blocks = (4 * network.neuron_count) + (4 * network.input_size());
  return (blocks * max_block_width * sizeof(Lanes)) + (least_depth * task_bytes(network));
}

void Worker::run() {
  while (!stop_.stop_requested()) {
    if (coordinator_.acquire(stack_.front())) {
      depth_ = 1;
      work_on_stack();
      if (depth_ == 0) coordinator_.release();
    } else if (!stop_.stop_requested()) {
      hunt();
    }
  }
}

void Worker::work_on_stack() {
  while (depth_ > 0 && !stop_.stop_requested()) {
    if (depth_ > 1 && coordinator_.wants_task()) share_work();
    if (hunt_is_due()) hunt();
    advance();
    pop_proved();
  }
}

void Worker::hunt() {
  const Clock::time_point start = Clock::now();
  hunter_.hunt(std::span(stack_).first(depth_));
  Findings findings;
  for (const auto& tactic : tactics_) tactic->hunt(findings);
  for (const Candidate& candidate : findings.candidates) coordinator_.propose(candidate, Origin::search);
  time_hunting_ += Clock::now() - start;
}

// With few inputs, splitting finds what the first descents miss. With many it seldom does, and the attack keeps half.
bool Worker::hunt_is_due() const {
  const Clock::duration elapsed = Clock::now() - started_;
  if (time_hunting_ > elapsed / 2) return false;
  return problem_.fused.input_size() > Certifier::few_inputs / 2 ||
         time_hunting_ <= std::chrono::milliseconds(2) + (elapsed / 5);
}

// The bottom of the stack is the largest task.
void Worker::share_work() {
  coordinator_.pass_on(stack_.front());
  const auto tasks = std::span(stack_).first(depth_--);
  std::ranges::rotate(tasks, tasks.begin() + 1);
}

void Worker::pop_proved() {
  while (depth_ > 0 && stack_[depth_ - 1].domain.proved()) add(tally_.proved_share, stack_[--depth_].share);
}

void Worker::examine(Domain& domain) {
  const Clock::time_point start = Clock::now();
  chooser_.begin(domain);
  certifier_.examine(domain, chooser_);
  add(tally_.bounding_seconds, std::chrono::duration<double>(Clock::now() - start).count());
  add(tally_.domains, std::uint64_t{1});
  tally_.operations.store(certifier_.operations(), std::memory_order_relaxed);
  exact_allowance_ += exact_allowance_per_box;
}

// Returns whether the task is still open.
bool Worker::consult(void (Tactic::*hook)(Domain&, Findings&)) {
  Domain& domain = stack_[depth_ - 1].domain;
  Findings findings;
  for (const auto& tactic : tactics_) {
    if (!domain.proved() && findings.give_up.empty()) std::invoke(hook, tactic, domain, findings);
  }
  for (const Candidate& candidate : findings.candidates) coordinator_.propose(candidate, Origin::exact_solution);
  if (findings.give_up.empty()) return !domain.proved();
  coordinator_.give_up(findings.give_up);
  --depth_;
  return false;
}

void Worker::advance() {
  Task& task = stack_[depth_ - 1];
  if (!consult(&Tactic::before_box)) return;
  examine(task.domain);
  if (task.domain.proved() || stop_.stop_requested()) return;

  const auto open_cases = certifier_.open_cases();
  const Certifier::OpenCase& open = open_cases[tally_.domains % open_cases.size()];
  if (open.constraint_count > 0) hunter_.probe(task.domain, open.index, certifier_.planes(open).back());

  const std::size_t input = chooser_.choose();
  if (!consult(&Tactic::after_box)) return;
  std::optional<InputSplit> where;
  for (const auto& tactic : tactics_) {
    if (!where) where = tactic->split_input(task.domain, input);
  }
  if (!where && can_split(task.domain.inputs, input)) where = halve(task.domain.inputs, input);
  const bool splittable = where && depth_ < max_depth_;
  const bool stalled = !splittable || within_rounding(task.domain);
  // Clipping may just have left a sliver, which one more examination closes. A true boundary stalls again.
  if (stalled && task.stalls++ == 0) return;
  met_boundary_ = met_boundary_ || stalled;
  if (met_boundary_) settle(task, !splittable);
  if (splittable && !task.domain.proved()) split(*where);
}

bool Worker::within_rounding(const Domain& domain) const {
  const auto touches = [&](const Plane& plane) {
    return plane.minimum(domain.inputs) > -rounding_of_all_stages * plane.tolerance;
  };
  return std::ranges::any_of(certifier_.open_cases(), [&](const Certifier::OpenCase& open) {
    return open.constraint_count == 0 || touches(certifier_.planes(open).back());
  });
}

// Once one box has met a boundary, its neighbours will too, so each is tried exactly while the allowance lasts.
void Worker::settle(Task& task, bool last_chance) {
  const bool decisive = last_chance && !coordinator_.has_given_up();
  ExactOutcome outcome{.decided = false};
  if (decisive || exact_allowance_ > exact_threshold_) {
    const std::int64_t granted = decisive ? last_chance_operations : exact_allowance_;
    WorkBudget budget{.operations = granted, .stop = stop_};
    outcome = decide_exactly(problem_, task.domain, budget);
    const std::int64_t spent = granted - budget.operations;
    exact_allowance_ = std::max<std::int64_t>(0, exact_allowance_ - spent);
    exact_threshold_ = outcome.decided ? spent : 2 * spent;
  }
  for (const Candidate& candidate : outcome.candidates) {
    hunter_.improve(candidate);
    coordinator_.propose(candidate, Origin::exact_solution);
  }
  if (!last_chance || task.domain.proved() || stop_.stop_requested()) return;
  coordinator_.give_up(
      outcome.candidates.empty()
          ? "a part of the region could be neither proved nor split any further"
          : "there is a counterexample in real arithmetic, but none was found for the model as it runs");
  --depth_;
}

void Worker::split(const InputSplit& where) {
  if (depth_ == stack_.size()) stack_.emplace_back();
  Task& lower = stack_[depth_ - 1];
  Task& upper = stack_[depth_++];
  certifier_.split(lower.domain, where, upper.domain);
  upper.share = lower.share /= 2;
  upper.stalls = lower.stalls = 0;
  if (lower.domain.proved()) std::swap(lower, upper);
}

}  // namespace nir::verifier
