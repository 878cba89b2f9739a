#pragma once

#include <cstddef>
#include <functional>

#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {

/// One piece of work on one of many jobs.
struct TimeSlice {
  std::size_t job = 0;
  std::size_t thread = 0;   ///< Below the number of threads.
  unsigned threads = 1;     ///< How many it may use: more than one when jobs have become fewer than threads.
  bool has_rivals = false;  ///< Whether other jobs wait for a thread.
};

/// Gives slices of time to the jobs, always to the one that has had the least time, until the deadline expires or
/// `work` has returned true for each. The calling thread calls `report` now and then. Throws what `work` throws.
void run_in_slices(std::size_t jobs, std::size_t threads, const Deadline& deadline,
                   const std::function<bool(const TimeSlice&)>& work, const std::function<void()>& report = {});

}  // namespace nir::verifier
