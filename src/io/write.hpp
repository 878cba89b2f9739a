#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <nir/buffer.hpp>

// Each function throws `Error` with the path and the cause. Under a `ReadLog`, it also refuses to replace a file that
// has been read, and to write what came of a mapped file that has changed.
namespace nir::io {

// Replaces the file whole or not at all, and leaves no other behind. A link is written through, and a pipe or a device
// is simply written to.
void write_file(const std::filesystem::path& path, std::string_view contents);

using Sink = std::function<void(std::string_view)>;

struct NewFile {
  std::filesystem::path path;
  std::vector<Buffer> pieces;               // Its contents, which may be too large to join in memory.
  std::function<void(const Sink&)> stream;  // If given, it makes the rest of them as they are written.
};

// The same for files that belong together: none is replaced before all have been written. `outdated` are then removed,
// but for those that have been read.
void write_files(std::span<const NewFile> files, std::span<const std::filesystem::path> outdated = {});

// Tries what `write_file` would do, short of replacing anything.
void require_writable(const std::filesystem::path& path);

// Where a path leads, even if there is no file yet.
std::filesystem::path target_of(const std::filesystem::path& path);

}  // namespace nir::io
