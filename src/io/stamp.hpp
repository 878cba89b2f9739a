#pragma once

#include <filesystem>
#include <string>

namespace nir::io {

/// A text that changes when the file does.
std::string stamp_of(const std::filesystem::path& file);

}  // namespace nir::io
