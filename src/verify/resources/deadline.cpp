#include "src/verify/resources/deadline.hpp"

#include <algorithm>
#include <condition_variable>

namespace nir::verifier {
namespace {

constexpr std::chrono::milliseconds poll_interval{20};

}  // namespace

std::stop_token Deadline::token() const {
  if (!options_.timeout) return options_.stop;
  const auto watch = [this](const std::stop_token& dismissed) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!expired() && !dismissed.stop_requested()) {
      never.wait_for(lock, dismissed, poll_interval, [] { return false; });
    }
    expiry_.request_stop();
  };
  std::call_once(timer_started_, [&] { timer_ = std::jthread(watch); });
  if (expired()) expiry_.request_stop();
  return expiry_.get_token();
}

VerifyOptions Deadline::rest() const {
  VerifyOptions options = options_;
  if (options.timeout) options.timeout = std::max(*options.timeout - elapsed(), Seconds::zero());
  return options;
}

VerifyOptions Deadline::slice(std::optional<Seconds> time_budget) const {
  VerifyOptions options = rest();
  options.on_progress = nullptr;
  if (time_budget) options.timeout = std::min(*time_budget, options.timeout.value_or(*time_budget));
  return options;
}

}  // namespace nir::verifier
