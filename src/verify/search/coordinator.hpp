#pragma once

#include <array>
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
#include <utility>

#include <nir/verify.hpp>

#include "src/verify/attack/replay.hpp"
#include "src/verify/search/strategy.hpp"
#include "src/verify/search/task_pool.hpp"

namespace nir::verifier {

/// The most that a method can still find.
enum class Prospect : std::uint8_t { none, counterexample, proof };

/// What the workers of one search share: each method's pool, and what has been found.
class Coordinator {
 public:
  Coordinator(Ledger& ledger, const Runnable& model, const VerifyOptions& options);

  std::stop_token stop_token() const { return stop_.get_token(); }
  void stop();

  /// Waits a moment for a task. A worker that gets one must `release` once all its parts are proved or passed on.
  bool acquire(Method method, Task& task);
  void release(Method method);

  /// Whether a worker has nothing to do.
  bool wants_task(Method method) const { return wanted_[std::to_underlying(method)].load(std::memory_order_relaxed); }
  void pass_on(Method method, Task task);

  /// Leaves a task unproved. The search goes on for a while, as it may still find a counterexample.
  void give_up(Method method, std::optional<Doubt> doubt);
  void rule_out(Method method);
  Prospect prospect(Method method) const;

  /// Replays a candidate, and ends the search if it is a counterexample.
  void propose(const Candidate& candidate, Origin origin);

  /// These are only for the `Standing` of a search that ends without a verdict.
  void note_root(const Domain& root);
  void note_closest(const Candidate& candidate, double margin);
  void note_open_work(Method method, const Strategy& strategy);

  void fail(std::exception_ptr error);

  /// Returns whether the search has ended.
  bool wait_until(Clock::time_point time);

  /// Whether all that is left is to look a little longer for a counterexample, or for a better one.
  bool winding_down() const;

  /// To be called when no worker runs. Throws what a worker threw. It is never `unsat`: that is for the ledger to say.
  VerifyResult result(bool out_of_time) const;

 private:
  TaskPool& pool_of(Method method) { return pools_[std::to_underlying(method)]; }

  Standing standing() const;

  const Problem& problem_;
  const Runnable& model_;
  const VerifyOptions& options_;
  std::stop_source stop_;
  std::array<std::atomic<bool>, method_count> wanted_{};
  std::mutex replay_mutex_;

  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable task_ready_;
  std::condition_variable ended_;
  std::array<TaskPool, method_count> pools_;
  std::optional<Witness> witness_;
  std::exception_ptr error_;
  Domain root_;
  Candidate closest_;
  std::optional<double> closest_margin_;
};

}  // namespace nir::verifier
