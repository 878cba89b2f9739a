#pragma once

#include <filesystem>
#include <string>

namespace nir::io {

// Of a file's bytes, to tell an accidental change. Empty if it is no regular file, or cannot be read.
std::string digest_of(const std::filesystem::path& path);

// The same as `sha256sum` prints it, for others to check. It is far slower.
std::string sha256_of(const std::filesystem::path& path);

}  // namespace nir::io
