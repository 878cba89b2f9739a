#include <algorithm>
#include <fstream>

#include <nir/verify.hpp>
#include <unistd.h>

namespace nir {
namespace {

/// More has not been seen to help a search.
constexpr std::size_t ample_memory = std::size_t{3} << 30;

std::size_t machine_memory() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  // A container's limit, in either version of control groups. Without one, the file is missing or holds "max".
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::size_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace

std::size_t default_memory() {
  static const std::size_t bytes = std::min(ample_memory, machine_memory() / 2);
  return bytes;
}

}  // namespace nir
