#include "src/io/file.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/limits.hpp>
#include <sys/stat.h>

#include "nir/huge_pages.hpp"
#include "src/io/gzip.hpp"
#include "src/io/mapping.hpp"
#include "src/io/read_log.hpp"
#include "src/io/stream.hpp"

namespace nir::io {
namespace {

namespace fs = std::filesystem;

// A smaller file is copied in less time than it takes to map and unmap it.
constexpr std::size_t least_mapped_bytes = 1 << 15;

// The size that a file states is only a hint: it may grow meanwhile, and pipes and the files of /proc state none.
Buffer read_to_end(std::FILE* file, std::size_t stated_size, const fs::path& path) {
  std::string contents;
  contents.reserve(stated_size);
  prefer_huge_pages(contents.data(), stated_size);
  std::array<char, 1 << 16> block;
  while (std::feof(file) == 0) {
    contents.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (std::ferror(file) != 0) fail_to("read", path);
    if (contents.size() > std::max(stated_size, limits::streamed_bytes)) {
      throw Error(Failure::unsupported, "limit-exceeded",
                  fmt::format("\"{}\" yields more than the limit of {} bytes; save it to a file first", path.string(),
                              limits::streamed_bytes));
    }
  }
  return Buffer::of(std::move(contents));
}

}  // namespace

Buffer read_raw_file(const fs::path& path, Access access) {
  ReadLog::announce(path);
  const Stream file(std::fopen(path.c_str(), "rb"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_to("read", path);
  const std::size_t size = S_ISREG(status.st_mode) ? static_cast<std::size_t>(status.st_size) : 0;
  const bool maps = access == Access::map && size >= least_mapped_bytes;
  ReadLog::record(path, status, maps);
  return maps ? map_file(fileno(file.get()), size, path) : read_to_end(file.get(), size, path);
}

Buffer inflated(Buffer bytes, std::string_view name) {
  if (!is_gzip(bytes.text())) return bytes;
  return Buffer::of(inflate_gzip(bytes.text(), name, limits::streamed_bytes));
}

Buffer read_file(const fs::path& path, Access access) { return inflated(read_raw_file(path, access), path.string()); }

}  // namespace nir::io
