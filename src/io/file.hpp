#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include <nir/file.hpp>

namespace nir::io {

/// Read-only memory that lives as long as any copy of `owner`, so that tensors can be views into it.
struct Bytes {
  std::span<const std::byte> data;
  std::shared_ptr<const void> owner;

  std::string_view text() const { return {reinterpret_cast<const char*>(data.data()), data.size()}; }
};

/// The bytes of a file as they are stored: mapped, or read to the end if it is small or a pipe.
Bytes read_raw_file(const std::filesystem::path& path);

/// The same, but inflated if they are gzip, whatever the file is called.
Bytes read_file(const std::filesystem::path& path);

/// `write_file` for contents that are too large to join in memory.
void write_pieces(const std::filesystem::path& path, std::span<const std::string_view> contents);

}  // namespace nir::io
