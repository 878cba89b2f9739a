#include "src/io/digest.hpp"

#include <array>
#include <cstdio>
#include <system_error>

#include <boost/hash2/xxhash.hpp>
#include <fmt/format.h>

#include "src/io/stream.hpp"

namespace nir::io {

std::string digest_of(const std::filesystem::path& path) {
  if (std::error_code missing; !is_regular_file(path, missing)) return {};
  const Stream file(std::fopen(path.c_str(), "rbe"));
  if (!file) return {};
  boost::hash2::xxhash_64 hash;
  std::array<char, 1 << 16> block;
  while (std::feof(file.get()) == 0) {
    hash.update(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) return {};
  }
  return fmt::format("xxh64:{:016x}", hash.result());
}

}  // namespace nir::io
