#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <thread>

#include <nir/verify.hpp>

namespace nir::verifier {

/// The time that a series of searches shares.
class SharedClock {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit SharedClock(VerifyOptions options);

  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }
  bool stopped() const { return options_.stop.stop_requested(); }
  bool expired() const { return stopped() || (options_.timeout && elapsed() >= *options_.timeout); }

  /// For work that knows no timeout. It fires when the clock expires.
  std::stop_token token() const { return expiry_.get_token(); }

  /// The options for one of the searches, which gets `patience` if that much is left.
  VerifyOptions turn(std::optional<Seconds> patience) const;

 private:
  VerifyOptions options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::stop_source expiry_;
  std::jthread timer_;
};

}  // namespace nir::verifier
