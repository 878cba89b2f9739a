#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "src/verify/search/task.hpp"

namespace nir::verifier {

/// What one method has still to prove, apart from the tasks that workers hold.
class TaskPool {
 public:
  TaskPool(Ledger& ledger, Method method) : ledger_(&ledger), attempt_(std::to_underlying(method)) {}

  bool has_task() const { return !passed_on_.empty() || (!ruled_out_ && ledger_->has_root(attempt_)); }
  bool finished() const { return busy_workers_ == 0 && !has_task(); }
  /// Whether every worker has come back without giving up a task, so that the ledger should now say `unsat`.
  bool succeeded() const { return finished() && given_up_ == 0; }
  /// Whether it has no prospect of a proof, and little of a counterexample.
  bool exhausted() const;
  bool has_given_up() const { return given_up_ > 0; }
  const std::optional<Doubt>& doubt() const { return doubt_; }

  /// Once the workers have ended. Nothing if a part of the query has not been bounded, or was given up.
  std::optional<OpenWork> open_work() const;
  OpenWork held_by_workers;

  /// There must be a task.
  void take(Task& task);
  void release() { --busy_workers_; }
  void pass_on(Task task) { passed_on_.push_back(std::move(task)); }
  void give_up(std::optional<Doubt> doubt);
  void give_up_all(std::optional<Doubt> doubt);

 private:
  Ledger* ledger_;
  std::size_t attempt_;
  std::vector<Task> passed_on_;
  std::size_t busy_workers_ = 0;
  std::size_t given_up_ = 0;
  bool ruled_out_ = false;
  std::optional<Doubt> doubt_;
};

}  // namespace nir::verifier
