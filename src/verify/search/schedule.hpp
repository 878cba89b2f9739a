#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>

#include "src/verify/search/coordinator.hpp"

namespace nir::verifier {

/// Shares the workers' time between the attack and the methods. The network and the query decide which method starts.
/// If it is slow, the other gets a share, and the larger share goes to the one that looks nearer to its end.
class Schedule {
 public:
  /// A method, or nothing for the attack.
  using Turn = std::optional<Method>;

  Schedule(const Problem& problem, Coordinator& coordinator, std::size_t threads);

  Turn next_turn();

  /// Every turn must be recorded once.
  void record(Turn turn, Seconds time, double proved_share);

  /// For an attack by a worker that found nothing to do in its turn.
  void record_spare_attack(Seconds time);

  /// The fraction of the query that a method has proved.
  double proved_share(Method method) const;

  /// While one lives, the other workers wait, so that one can run threads of its own.
  class Pause {
   public:
    explicit Pause(Schedule& schedule) : pauses_(&schedule.pauses_) { ++*pauses_; }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { --*pauses_; }

   private:
    std::atomic<int>* pauses_;
  };

  bool is_paused() const { return pauses_.load(std::memory_order_relaxed) > 0; }

 private:
  struct Mark {
    Seconds time{};
    double proved_share = 0;
  };

  struct Account {
    Mark now;
    std::array<Mark, 2> earlier;  // The older is at a quarter to a half of the time.

    /// At its recent rate of progress.
    double seconds_left() const;
  };

  Account& account_of(Method method) { return accounts_[std::to_underlying(method)]; }
  bool attack_is_due() const;
  double second_share();

  Coordinator* coordinator_;
  std::size_t threads_;
  std::size_t free_inputs_;
  Method first_;
  Method second_;
  std::atomic<int> pauses_ = 0;

  mutable std::mutex mutex_;  // Guards all below.
  std::array<Account, method_count> accounts_;
  Seconds second_is_owed_{};
  Seconds attack_time_{};
  std::size_t attackers_ = 0;
};

}  // namespace nir::verifier
