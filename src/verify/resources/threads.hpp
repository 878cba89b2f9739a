#pragma once

#include <algorithm>
#include <cstddef>
#include <thread>

namespace nir::verifier {

/// How many threads to start, given a request in which zero means all cores, and what each one holds.
inline std::size_t thread_count(unsigned requested, std::size_t bytes_each,
                                std::size_t bytes_for_all = std::size_t{3} << 30) {
  const std::size_t wanted = requested > 0 ? requested : std::thread::hardware_concurrency();
  return std::max<std::size_t>(1, std::min(wanted, bytes_for_all / (bytes_each + 1)));
}

}  // namespace nir::verifier
