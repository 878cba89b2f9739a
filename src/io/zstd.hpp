#pragma once

#include <filesystem>
#include <functional>

#include "src/io/write.hpp"

namespace nir::io {

// As `write_file`, for contents that come piece by piece and are compressed on the way, with a checksum.
void write_zstd_file(const std::filesystem::path& path, const std::function<void(const Sink&)>& contents);

}  // namespace nir::io
