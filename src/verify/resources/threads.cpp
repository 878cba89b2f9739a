#include "src/verify/resources/threads.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include <nir/verify.hpp>

#include "src/verify/resources/memory.hpp"

namespace nir::verifier {

std::size_t thread_count(unsigned requested, std::size_t bytes_each, std::size_t bytes_for_all) {
  if (bytes_each > bytes_for_all) require_memory(bytes_each, default_memory());
  const std::size_t wanted = requested > 0 ? requested : std::thread::hardware_concurrency();
  return std::max<std::size_t>(1, std::min(wanted, bytes_for_all / (bytes_each + 1)));
}

void run_on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> others;
  for (std::size_t thread = 1; thread < count; ++thread) {
    others.push_back(std::async(std::launch::async, std::cref(work), thread));
  }
  work(0);
  for (std::future<void>& other : others) other.get();
}

void share_among_threads(std::size_t jobs, std::size_t threads,
                         const std::function<void(std::size_t, std::size_t)>& work) {
  // Neighbouring jobs share cache lines, so each thread takes several at a time.
  const std::size_t run = 1 + (jobs / threads / 64);
  std::atomic<std::size_t> next = 0;
  run_on_threads(std::min(jobs, threads), [&](std::size_t thread) {
    for (std::size_t first = next.fetch_add(run); first < jobs; first = next.fetch_add(run)) {
      for (std::size_t job = first; job < std::min(jobs, first + run); ++job) work(job, thread);
    }
  });
}

}  // namespace nir::verifier
