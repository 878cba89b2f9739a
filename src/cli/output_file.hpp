#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nir::cli {

/// A file that an option names for a command to write. The parser checks it before the run, which may be long.
struct OutputFile {
  /// It may replace only a file that is named so, or else `--html *.onnx` would cost the first model its life. Empty
  /// for a results file, which guards itself.
  std::vector<std::string_view> extensions;
  std::string path;

  static OutputFile html() { return {{".html", ".htm"}}; }
  static OutputFile csv() { return {{".csv"}}; }

  bool is_given() const { return !path.empty(); }
  /// Throws `Error` if it cannot be written there, or would replace one of `inputs` or a file of another kind.
  void check(std::string_view option, std::span<const std::string> inputs) const;
  /// Whole or not at all. Throws `Error`.
  void write(std::string_view contents) const;
};

/// Also creates the folders above it. One that exists is fine. Throws `Error`.
void create_folder(const std::string& path);

}  // namespace nir::cli
