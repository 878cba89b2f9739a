#include "src/verify/resources/shared_clock.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace nir::verifier {

SharedClock::SharedClock(VerifyOptions options) : options_(std::move(options)) {
  options_.on_progress = nullptr;
  timer_ = std::jthread([this](const std::stop_token& dismissed) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!expired() && !dismissed.stop_requested()) {
      never.wait_for(lock, dismissed, std::chrono::milliseconds(20), [] { return false; });
    }
    expiry_.request_stop();
  });
}

VerifyOptions SharedClock::turn(std::optional<Seconds> patience) const {
  VerifyOptions options = options_;
  if (options.timeout) options.timeout = std::max(*options.timeout - elapsed(), Seconds::zero());
  if (patience) options.timeout = std::min(*patience, options.timeout.value_or(*patience));
  return options;
}

}  // namespace nir::verifier
