#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include <nir/buffer.hpp>

// Each function throws `Error` with the path and the cause.
namespace nir::io {

// A mapped file costs nothing until it is read, but shows what is written to it later.
enum class Access : std::uint8_t { map, copy };

// The bytes of a file as they are stored. A small file and a pipe are always copied.
Buffer read_raw_file(const std::filesystem::path& path, Access access = Access::map);

// The same, but inflated if they are gzip, whatever the file is called.
Buffer read_file(const std::filesystem::path& path, Access access = Access::map);

// Lets go of the memory of a mapped file, which is read again when it is next used. Other buffers are left alone.
void release_pages(const Buffer& file);

// Replaces the file whole or not at all. A pipe or a device is simply written to.
void write_file(const std::filesystem::path& path, std::string_view contents);

// The same for contents that are too large to join in memory.
void write_pieces(const std::filesystem::path& path, std::span<const Buffer> contents);

}  // namespace nir::io
