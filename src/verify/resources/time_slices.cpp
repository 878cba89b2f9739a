#include "src/verify/resources/time_slices.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <queue>
#include <utility>
#include <vector>

namespace nir::verifier {

void run_in_slices(std::size_t jobs, std::size_t threads, const Deadline& deadline,
                   const std::function<bool(const TimeSlice&)>& work, const std::function<void()>& report) {
  using Waiting = std::pair<Seconds, std::size_t>;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> waiting;
  for (std::size_t job = 0; job < jobs; ++job) waiting.emplace(Seconds::zero(), job);
  std::mutex mutex;
  std::size_t done = 0;
  std::atomic<bool> failed = false;

  const auto serve = [&](std::size_t thread) {
    std::unique_lock lock(mutex);
    while (!waiting.empty() && !failed && !deadline.expired()) {
      const auto [had, job] = waiting.top();
      waiting.pop();
      const TimeSlice slice{.job = job,
                            .thread = thread,
                            .threads = static_cast<unsigned>(std::max(1UZ, threads / (jobs - done))),
                            .has_rivals = jobs - done > threads};
      lock.unlock();
      const Seconds start = deadline.elapsed();
      bool finished = false;
      try {
        finished = work(slice);
      } catch (...) {
        failed = true;
        throw;
      }
      lock.lock();
      if (finished) {
        ++done;
      } else {
        waiting.emplace(had + (deadline.elapsed() - start), job);
      }
    }
  };

  std::vector<std::future<void>> servers;
  for (std::size_t thread = 0; thread < std::min(threads, jobs); ++thread) {
    servers.push_back(std::async(std::launch::async, serve, thread));
  }
  for (std::future<void>& server : servers) {
    while (server.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      if (report) report();
    }
    server.get();
  }
}

}  // namespace nir::verifier
