#include "src/verify/resources/memory.hpp"

#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/verify.hpp>
#include <unistd.h>

namespace nir {

std::size_t verifier::machine_memory() {
  static const std::size_t bytes = [] {
    auto least = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    // A container's limit, in either version of control groups. Without one, the file is missing or holds "max".
    for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (std::size_t limit = 0; std::ifstream(path) >> limit) least = std::min(least, limit);
    }
    return least;
  }();
  return bytes;
}

std::size_t verifier::memory_left(std::size_t limit, std::size_t held) {
  return std::max(limit - std::min(limit, held), limit / 8);
}

void verifier::require_memory(std::size_t needed, std::size_t limit) {
  // The program alone takes about this much, so a lower limit can only steer the search.
  constexpr std::size_t least_limit = 64 << 20;
  const bool is_chosen = limit != default_memory();
  const std::size_t available = is_chosen ? std::max(limit, least_limit) : std::max(limit, machine_memory());
  if (needed <= available) return;
  throw Error(Failure::unsupported, "limit-exceeded",
              fmt::format("bounding this model may take {} MB even on one thread, but {} {} MB", needed >> 20,
                          is_chosen ? "the memory limit is" : "the machine has", available >> 20));
}

// A third, because the parts of a search each take a share, and may all be at their peak together.
std::size_t default_memory() { return std::min(std::size_t{3} << 30, verifier::machine_memory() / 3); }

}  // namespace nir
