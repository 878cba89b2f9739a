#pragma once

#include <filesystem>
#include <string_view>

namespace nir::io {

/// Replaces the file whole or not at all. A pipe or a device is simply written to. Throws `Error`.
void write_file(const std::filesystem::path& path, std::string_view contents);

/// Also creates the folders above it. One that exists is fine. Throws `Error`.
void create_folder(const std::filesystem::path& path);

}  // namespace nir::io
