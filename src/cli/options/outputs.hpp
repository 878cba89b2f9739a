#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "src/io/write.hpp"

namespace nir::cli {

/// Where the outputs of a run go.
struct OutputOptions {
  std::string folder;  ///< Empty if they are only printed.
  std::string format;  ///< "pb" if empty.

  /// The paths of so many outputs. Throws `Error` if one cannot be written, or would replace the expected output of a
  /// test or a file that has been read.
  std::vector<std::filesystem::path> paths(std::size_t count) const;
  /// Writes all or none, and removes those of an earlier run.
  void write(const std::vector<io::NewFile>& files) const;
};

}  // namespace nir::cli
