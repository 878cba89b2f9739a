#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>

namespace nir {

// A stop token that fires after some time: for runs on made-up inputs, which may keep a loop from ever ending.
class Timeout {
 public:
  explicit Timeout(std::chrono::milliseconds patience)
      : timer_([this, patience](const std::stop_token& cancelled) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, cancelled, patience, [] { return false; });
          source_.request_stop();
        }) {}

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread timer_;
};

}  // namespace nir
