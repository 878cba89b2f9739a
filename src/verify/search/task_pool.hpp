#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "src/verify/search/task.hpp"

namespace nir::verifier {

/// What one method has still to prove, apart from the tasks that workers hold. It has proved the query when every task
/// has been handed out, and every worker has come back without giving one up.
class TaskPool {
 public:
  explicit TaskPool(const Query& query) : query_(&query) {}

  bool has_task() const { return !passed_on_.empty() || next_region_ < query_->regions.size(); }
  bool finished() const { return busy_workers_ == 0 && !has_task(); }
  bool proved() const { return finished() && given_up_ == 0; }

  /// Whether it has no prospect of a proof, and little of a counterexample.
  bool exhausted() const;
  bool has_given_up() const { return given_up_ > 0; }
  std::string_view reason() const { return reason_; }

  /// There must be a task.
  void take(Task& task);
  void release() { --busy_workers_; }
  void pass_on(Task task) { passed_on_.push_back(std::move(task)); }
  void give_up(std::string_view reason);
  void give_up_all(std::string_view reason);

 private:
  void make_root(Task& task);

  const Query* query_;
  std::vector<Task> passed_on_;
  std::size_t next_region_ = 0;
  std::size_t next_case_ = 0;
  std::size_t busy_workers_ = 0;
  std::size_t given_up_ = 0;
  std::string_view reason_;
};

}  // namespace nir::verifier
