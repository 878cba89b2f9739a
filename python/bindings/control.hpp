#pragma once

#include <mutex>
#include <stop_token>

#include <nir/verify.hpp>

namespace nir::python {

/// Lets the thread that waits for a long call stop it, and see how far it is.
class Control {
 public:
  std::stop_token token() const { return stop_.get_token(); }
  void stop() { stop_.request_stop(); }

  void report(const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
  }
  Progress progress() const {
    const std::scoped_lock lock(mutex_);
    return progress_;
  }

 private:
  std::stop_source stop_;
  mutable std::mutex mutex_;
  Progress progress_;
};

}  // namespace nir::python
