#include "src/verify/resources/memory.hpp"

#include <algorithm>
#include <fstream>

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

std::size_t verifier::memory_left(std::size_t limit) {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return limit - std::min(limit, resident * static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
}

// A third, because the parts of a search each take a share, and may all be at their peak together.
std::size_t default_memory() { return std::min(std::size_t{3} << 30, verifier::machine_memory() / 3); }

}  // namespace nir
