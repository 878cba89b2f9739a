#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "src/io/stream.hpp"
#include "src/io/write.hpp"

namespace nir::io {

// As `write_file`, for contents that come piece by piece and are compressed on the way, with a checksum.
void write_zstd_file(const std::filesystem::path& path, const std::function<void(const Sink&)>& contents);

// Each call gives the next piece of the contents, and an empty one at their end. A call throws `Error` if the file is
// damaged or cut short. Zstandard refuses a frame that needs over 128 MB.
using Pieces = std::function<std::string()>;
Pieces open_zstd_file(const std::filesystem::path& path);
Pieces open_zstd_stream(Stream stream, const std::filesystem::path& name);

}  // namespace nir::io
