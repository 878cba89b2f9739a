// Measures what would keep 64 threads from sharing a search, and projects their speed-up by Amdahl's law. Locks are
// timed in CPU time, so the threads need no cores of their own. Usage: bench_threads MODEL QUERY [MODEL QUERY]...

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <optional>
#include <span>

#include <dlfcn.h>
#include <fmt/format.h>
#include <nir/load.hpp>
#include <nir/lower.hpp>
#include <nir/verify.hpp>
#include <nir/vnnlib.hpp>
#include <pthread.h>

namespace {

constexpr unsigned threads = 64;
constexpr std::chrono::seconds timeout{10};
constexpr std::size_t memory = std::size_t{16} << 30;  // So that it does not limit the threads.

std::int64_t nanoseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return (now.tv_sec * 1'000'000'000) + now.tv_nsec;
}

/// The CPU time spent under each mutex. Two that share an entry only make it larger.
std::span<std::atomic<std::int64_t>> times_held() {
  static std::array<std::atomic<std::int64_t>, 4093> times{};
  return times;
}

std::atomic<std::int64_t>& time_held(const pthread_mutex_t* mutex) {
  return times_held()[std::bit_cast<std::uintptr_t>(mutex) % times_held().size()];
}

/// The share of a run on one thread that passes until the root has been bounded, to the next report of progress.
double serial_share(const std::filesystem::path& model, const std::filesystem::path& property) {
  const std::int64_t start = nanoseconds(CLOCK_MONOTONIC);
  std::optional<std::int64_t> after_root;
  const auto on_progress = [&](const nir::Progress& progress) {
    if (!after_root && progress.domains > 0) after_root = nanoseconds(CLOCK_MONOTONIC);
  };
  nir::verify(nir::lower(nir::load(model).graph), nir::read_query(property),
              {.timeout = timeout, .threads = 1, .on_progress = on_progress});
  const std::int64_t end = nanoseconds(CLOCK_MONOTONIC);
  return static_cast<double>(after_root.value_or(end) - start) / static_cast<double>(end - start);
}

/// The share of all threads' CPU time that is spent under the busiest mutex.
double locked_share(const std::filesystem::path& model, const std::filesystem::path& property) {
  const nir::Network network = nir::lower(nir::load(model).graph);
  const nir::Query query = nir::read_query(property);
  for (std::atomic<std::int64_t>& time : times_held()) time = 0;
  const std::int64_t start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  nir::verify(network, query, {.timeout = timeout, .threads = threads, .memory = memory});
  return static_cast<double>(std::ranges::max_element(times_held())->load()) /
         static_cast<double>(nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - start);
}

void report(const std::filesystem::path& model, const std::filesystem::path& property) {
  const double serial = serial_share(model, property);
  const double locked = locked_share(model, property);
  const double unshared = std::min(1.0, serial + locked);
  fmt::println("{} {}: {:.2f}% serial, {:.2f}% under the busiest lock, projected speed-up {:.0f}",
               model.filename().string(), property.filename().string(), 100 * serial, 100 * locked,
               1 / (unshared + ((1 - unshared) / threads)));
}

}  // namespace

// The linker's --wrap sends nir's calls here.
int real_lock(pthread_mutex_t* mutex) asm("__real_pthread_mutex_lock");
int real_unlock(pthread_mutex_t* mutex) asm("__real_pthread_mutex_unlock");
int timed_lock(pthread_mutex_t* mutex) asm("__wrap_pthread_mutex_lock");
int timed_unlock(pthread_mutex_t* mutex) asm("__wrap_pthread_mutex_unlock");

int timed_lock(pthread_mutex_t* mutex) {
  const int status = real_lock(mutex);
  time_held(mutex) -= nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  return status;
}

int timed_unlock(pthread_mutex_t* mutex) {
  time_held(mutex) += nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  return real_unlock(mutex);
}

int main(int argc, char** argv) {
  const auto paths = std::span(argv, static_cast<std::size_t>(argc)).subspan(1);
  for (std::size_t i = 0; i + 1 < paths.size(); i += 2) report(paths[i], paths[i + 1]);
}
