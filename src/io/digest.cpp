#include "src/io/digest.hpp"

#include <array>
#include <cstdio>
#include <optional>
#include <system_error>

#include <boost/hash2/sha2.hpp>
#include <boost/hash2/xxhash.hpp>
#include <fmt/format.h>

#include "src/io/stream.hpp"

namespace nir::io {

namespace {

template <class Hash>
std::optional<Hash> hash_of(const std::filesystem::path& path) {
  if (std::error_code missing; !is_regular_file(path, missing)) return {};
  const Stream file(std::fopen(path.c_str(), "rbe"));
  if (!file) return {};
  Hash hash;
  std::array<char, 1 << 16> block;
  while (std::feof(file.get()) == 0) {
    hash.update(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) return {};
  }
  return hash;
}

}  // namespace

std::string digest_of(const std::filesystem::path& path) {
  std::optional hash = hash_of<boost::hash2::xxhash_64>(path);
  return hash ? fmt::format("xxh64:{:016x}", hash->result()) : "";
}

std::string sha256_of(const std::filesystem::path& path) {
  std::optional hash = hash_of<boost::hash2::sha2_256>(path);
  return hash ? to_string(hash->result()) : "";
}

}  // namespace nir::io
