#include "src/io/file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/limits.hpp>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/io/gzip.hpp"

namespace nir::io {
namespace {

namespace fs = std::filesystem;

// A smaller file is copied in less time than it takes to map and unmap it.
constexpr std::size_t least_mapped_bytes = 1 << 15;

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { static_cast<void>(std::fclose(file)); })>;

[[noreturn]] void fail(std::string_view verb, const fs::path& path) {
  const std::error_code cause(errno, std::generic_category());
  throw Error(Failure::unreadable, fmt::format("cannot-{}", verb),
              fmt::format("cannot {} \"{}\": {}", verb, path.string(),
                          cause == std::errc::is_a_directory ? "it is a folder, not a file" : cause.message()));
}

struct Unmap {
  std::size_t size;
  void operator()(void* address) const { munmap(address, size); }
};

Buffer map(std::FILE* file, std::size_t size, const fs::path& path) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  if (address == MAP_FAILED) fail("read", path);
  return {.data = {static_cast<const std::byte*>(address), size}, .owner = std::shared_ptr<void>(address, Unmap{size})};
}

// The size that a file states is only a hint: it may grow meanwhile, and pipes and the files of /proc state none.
Buffer read_to_end(std::FILE* file, std::size_t stated_size, const fs::path& path) {
  std::string contents;
  contents.reserve(stated_size);
  std::array<char, 1 << 16> block;
  while (std::feof(file) == 0) {
    contents.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (std::ferror(file) != 0) fail("read", path);
    if (contents.size() > std::max(stated_size, limits::streamed_bytes)) {
      throw Error(Failure::unsupported, "limit-exceeded",
                  fmt::format("\"{}\" yields more than the limit of {} bytes; save it to a file first", path.string(),
                              limits::streamed_bytes));
    }
  }
  return Buffer::of(std::move(contents));
}

using Pieces = std::span<const Buffer>;

bool write_all(const File& file, Pieces contents) {
  const auto write = [&](const Buffer& piece) {
    return piece.data.empty() || std::fwrite(piece.data.data(), piece.data.size(), 1, file.get()) == 1;
  };
  return file && std::ranges::all_of(contents, write) && std::fflush(file.get()) == 0;
}

// Writes a file beside `target` and renames it, which no reader can see half done. Leaves the cause in errno.
bool replace(const fs::path& target, const fs::file_status& before, Pieces contents) {
  if (fs::exists(before) && access(target.c_str(), W_OK) != 0) return false;
  const fs::path temporary = target.parent_path() / fmt::format(".nir-{:08x}.tmp", std::random_device()());
  const File file(std::fopen(temporary.c_str(), "wbx"));
  if (!file) return false;
  const int descriptor = fileno(file.get());
  if ((!fs::exists(before) || fchmod(descriptor, static_cast<mode_t>(before.permissions())) == 0) &&
      write_all(file, contents) && fsync(descriptor) == 0 && std::rename(temporary.c_str(), target.c_str()) == 0) {
    return true;
  }
  const int cause = errno;
  unlink(temporary.c_str());
  errno = cause;
  return false;
}

}  // namespace

Buffer read_raw_file(const fs::path& path, Access access) {
  const File file(std::fopen(path.c_str(), "rb"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail("read", path);
  const std::size_t size = S_ISREG(status.st_mode) ? static_cast<std::size_t>(status.st_size) : 0;
  if (access == Access::map && size >= least_mapped_bytes) return map(file.get(), size, path);
  return read_to_end(file.get(), size, path);
}

Buffer read_file(const fs::path& path, Access access) {
  Buffer bytes = read_raw_file(path, access);
  if (!is_gzip(bytes.text())) return bytes;
  return Buffer::of(inflate_gzip(bytes.text(), path.string(), limits::streamed_bytes));
}

void release_pages(const Buffer& file) {
  if (const auto* mapping = std::get_deleter<Unmap>(file.owner)) {
    madvise(const_cast<void*>(file.owner.get()), mapping->size, MADV_DONTNEED);
  }
}

void write_file(const fs::path& path, std::string_view contents) {
  write_pieces(path, std::array{Buffer{.data = std::as_bytes(std::span(contents))}});
}

void write_pieces(const fs::path& path, Pieces contents) {
  std::error_code ignored;  // Whatever stands in the way shows when the file is opened.
  const fs::file_status before = fs::status(path, ignored);
  const bool written = fs::exists(before) && !fs::is_regular_file(before)
                           ? write_all(File(std::fopen(path.c_str(), "wb")), contents)
                           : replace(fs::exists(before) ? fs::canonical(path, ignored) : path, before, contents);
  if (!written) fail("write", path);
}

}  // namespace nir::io
