#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include <nir/verify.hpp>

namespace nir::verifier {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Shares the timeout of some options, counted from now, among several steps. Any thread may ask it.
class Deadline {
 public:
  explicit Deadline(VerifyOptions options) : options_(std::move(options)) {}

  Seconds elapsed() const { return Clock::now() - start_; }
  bool stopped() const { return options_.stop.stop_requested(); }
  bool expired() const { return stopped() || (options_.timeout && elapsed() >= *options_.timeout); }

  /// For work that takes no timeout. It fires on expiry.
  std::stop_token token() const;

  /// The options, with the time that is left.
  VerifyOptions rest() const;

  /// The options for one of many searches, which reports no progress and gets `time_budget` if that much is left.
  VerifyOptions slice(std::optional<Seconds> time_budget) const;

 private:
  VerifyOptions options_;
  Clock::time_point start_ = Clock::now();
  mutable std::stop_source expiry_;
  mutable std::once_flag timer_started_;  // Most deadlines are never asked for a token.
  mutable std::jthread timer_;
};

}  // namespace nir::verifier
