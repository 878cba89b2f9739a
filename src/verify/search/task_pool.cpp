#include "src/verify/search/task_pool.hpp"

#include <algorithm>
#include <utility>

#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/branch_tree.hpp"

namespace nir::verifier {
namespace {

/// A task keeps a linear bound for each of its constraints, so a region with very many cases makes several tasks.
std::size_t max_constraints_in_task(std::size_t inputs) {
  return std::clamp<std::size_t>(tuning::memory::most_weights_in_task / (inputs + 1), max_block_lanes,
                                 tuning::memory::most_constraints_in_task);
}

}  // namespace

void TaskPool::take(Task& task) {
  if (passed_on_.empty()) {
    const Problem& problem = ledger_->problem();
    ledger_->take_root(attempt_, max_constraints_in_task(problem.fused.input_size()), task.subproblem);
    const Domain& domain = task.subproblem.domain();
    task.stalls = 0;
    task.bound = -std::numeric_limits<double>::infinity();
    task.optimum.reset();
    task.share = static_cast<double>(domain.cases.size()) /
                 static_cast<double>(problem.query.regions[domain.region].cases.size()) /
                 static_cast<double>(problem.query.regions.size());
  } else {
    task = std::move(passed_on_.back());
    passed_on_.pop_back();
  }
  ++busy_workers_;
}

std::optional<OpenWork> TaskPool::open_work() const {
  if (given_up_ > 0 || ledger_->has_root(attempt_)) return std::nullopt;
  OpenWork open = held_by_workers;
  for (const Task& task : passed_on_) {
    open.add(task);
    if (task.shared) task.shared->tree->report(task.shared->branches, open);
  }
  return open;
}

bool TaskPool::exhausted() const {
  return given_up_ >= tuning::schedule::most_tasks_given_up || (given_up_ > 0 && finished());
}

void TaskPool::give_up(std::optional<Doubt> doubt) {
  ++given_up_;
  if (!doubt_) doubt_ = doubt;
}

void TaskPool::give_up_all(std::optional<Doubt> doubt) {
  if (succeeded()) return;
  give_up(doubt);
  given_up_ = std::max(given_up_, tuning::schedule::most_tasks_given_up);
  ruled_out_ = true;
}

}  // namespace nir::verifier
