#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include <nir/instances.hpp>

namespace nir::checking {

/// Where one of an instance's files is. Benchmarks are stored gzipped, while their lists give the names that the files
/// have once unpacked.
inline std::filesystem::path locate(const Instance& instance, const std::string& name) {
  std::error_code unreadable;
  const std::filesystem::path plain = instance.folder / name;
  const std::filesystem::path packed = instance.folder / (name + ".gz");
  return !exists(plain, unreadable) && exists(packed, unreadable) ? packed : plain;
}

}  // namespace nir::checking
