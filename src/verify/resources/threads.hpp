#pragma once

#include <cstddef>
#include <functional>

namespace nir::verifier {

/// How many threads to start, given a request in which zero means all cores, and what each one holds. One may
/// hold more than `bytes_for_all`. Throws `Error` if it would not fit the machine either.
std::size_t thread_count(unsigned requested, std::size_t bytes_each, std::size_t bytes_for_all);

/// Calls `work(0)` on this thread and `work(1)` to `work(count - 1)` on new ones. Waits for all, and then throws what
/// one of them threw.
void run_on_threads(std::size_t count, const std::function<void(std::size_t)>& work);

/// Calls `work(job, thread)` for each job below `jobs`, on up to so many threads.
void share_among_threads(std::size_t jobs, std::size_t threads,
                         const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace nir::verifier
