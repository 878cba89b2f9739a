#include "src/verify/resources/turns.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <queue>
#include <utility>
#include <vector>

namespace nir::verifier {

void take_turns(std::size_t jobs, std::size_t threads, const SharedClock& clock,
                const std::function<bool(const Turn&)>& work, const std::function<void(std::size_t)>& report) {
  using Waiting = std::pair<SharedClock::Seconds, std::size_t>;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> waiting;
  for (std::size_t job = 0; job < jobs; ++job) waiting.emplace(SharedClock::Seconds::zero(), job);
  std::mutex mutex;
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> failed = false;

  const auto serve = [&](std::size_t thread) {
    std::unique_lock lock(mutex);
    while (!waiting.empty() && !failed && !clock.expired()) {
      const auto [had, job] = waiting.top();
      waiting.pop();
      const Turn turn{.job = job,
                      .thread = thread,
                      .threads = static_cast<unsigned>(std::max(1UZ, threads / (jobs - done))),
                      .has_rivals = jobs - done > threads};
      lock.unlock();
      const SharedClock::Seconds start = clock.elapsed();
      bool finished = false;
      try {
        finished = work(turn);
      } catch (...) {
        failed = true;
        throw;
      }
      lock.lock();
      if (finished) {
        ++done;
      } else {
        waiting.emplace(had + (clock.elapsed() - start), job);
      }
    }
  };

  std::vector<std::future<void>> servers;
  for (std::size_t thread = 0; thread < std::min(threads, jobs); ++thread) {
    servers.push_back(std::async(std::launch::async, serve, thread));
  }
  for (std::future<void>& server : servers) {
    while (server.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      if (report) report(done);
    }
    server.get();
  }
}

}  // namespace nir::verifier
