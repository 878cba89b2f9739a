#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

#include "src/cli/command.hpp"
#include "src/cli/interruption.hpp"

namespace nir::cli {

using Seconds = std::chrono::duration<double>;

class Stopwatch {
 public:
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// While it lives, an interrupt is a request to stop. Work that cannot be stopped, such as reading a huge file, is
/// given half a second past that request or past `seconds`; then `last_words` is called, and the process ends with its
/// status.
class Watchdog {
 public:
  using LastWords = std::function<Exit()>;

  /// Without `last_words`, the work is waited for.
  explicit Watchdog(std::optional<double> seconds = {}, LastWords last_words = {});

  std::stop_token stop() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace nir::cli
