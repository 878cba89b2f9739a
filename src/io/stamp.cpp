#include "src/io/stamp.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

namespace nir::io {

std::string stamp_of(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "missing";
  return fmt::format("{} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace nir::io
