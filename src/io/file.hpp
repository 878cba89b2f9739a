#pragma once

#include <cstdint>
#include <filesystem>

#include <nir/buffer.hpp>

// Each function throws `Error` with the path and the cause.
namespace nir::io {

// A mapped file costs nothing until it is read, but shows what is written to it later: see `map_file` and `ReadLog`.
enum class Access : std::uint8_t { map, copy };

// The bytes of a file as they are stored. A small file and a pipe are always copied.
Buffer read_raw_file(const std::filesystem::path& path, Access access = Access::copy);

// The same, but inflated if they are gzip, whatever the file is called.
Buffer read_file(const std::filesystem::path& path, Access access = Access::copy);

/// The bytes themselves unless they are gzipped. `name` is for messages.
Buffer inflated(Buffer bytes, std::string_view name);

}  // namespace nir::io
