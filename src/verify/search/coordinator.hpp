#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include <nir/verify.hpp>

#include "src/verify/certify/certifier.hpp"
#include "src/verify/certify/replay.hpp"

namespace nir::verifier {

using Clock = std::chrono::steady_clock;

/// A domain, and what the search knows of it.
struct Task {
  Domain domain;
  double share = 0;     ///< Of the whole query.
  unsigned stalls = 0;  ///< Examinations since its last split that ended within rounding of a verdict.
};

/// The smallest box of doubles around a region.
void enclose(const Region& region, Box& box);

/// What the workers of one search share: the tasks that nobody holds, and what has been found.
/// The query is proved when every task has been handed out, and every worker has come back without giving one up.
class Coordinator {
 public:
  Coordinator(const Problem& problem, const Runnable& model, const VerifyOptions& options);

  std::stop_token stop_token() const { return stop_.get_token(); }
  void stop();

  /// Waits a moment for a task. Who gets one must `release` when it and all of its parts are proved or passed on.
  bool acquire(Task& task);
  void release();

  /// Whether a worker has nothing to do.
  bool wants_task() const { return wanted_.load(std::memory_order_relaxed); }
  void pass_on(const Task& task);

  /// Leaves a task unproved. The search goes on for a while, as it may still find a counterexample.
  void give_up(std::string_view reason);
  bool has_given_up() const;

  /// Replays a candidate, and ends the search if it is a counterexample.
  void propose(const Candidate& candidate, Origin origin);

  void fail(std::exception_ptr error);

  /// Returns whether the search has ended.
  bool wait_until(Clock::time_point time);

  /// Whether all that is left is to look a little longer for a counterexample, or for a better one.
  bool winding_down() const;

  /// To be called when no worker runs. Throws what a worker threw.
  VerifyResult result(bool out_of_time) const;

 private:
  bool has_task() const { return !passed_on_.empty() || next_region_ < problem_.query.regions.size(); }
  void make_root(Task& task);
  bool rests_on_rounding(Candidate candidate, const Witness& witness) const;

  const Problem& problem_;
  const Runnable& model_;
  bool require_float64_;
  std::stop_source stop_;
  std::atomic<bool> wanted_ = false;
  std::mutex replay_mutex_;

  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable task_ready_;
  std::condition_variable ended_;
  std::vector<Task> passed_on_;
  std::size_t next_region_ = 0;
  std::size_t next_case_ = 0;
  std::size_t busy_workers_ = 0;
  std::size_t tasks_given_up_ = 0;
  std::string_view reason_;
  std::optional<Witness> witness_;
  std::exception_ptr error_;
};

}  // namespace nir::verifier
