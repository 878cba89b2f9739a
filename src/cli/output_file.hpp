#pragma once

#include <functional>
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
  std::string_view signature;  ///< If not empty, it may also replace a file that starts with these bytes.

  static OutputFile html() { return {{".html", ".htm"}}; }
  static OutputFile csv() { return {{".csv"}}; }
  static OutputFile proof() { return {.extensions = {".proof"}, .signature = "\x28\xb5\x2f\xfd"}; }

  bool is_given() const { return !path.empty(); }
  /// Throws `Error` if it cannot be written there, or would replace one of `inputs` or a file of another kind.
  void check(std::string_view option, std::span<const std::string> inputs) const;
  /// Whole or not at all. Throws `Error`.
  void write(std::string_view contents) const;
};

/// A report, and how to make it if it is asked for.
struct Report {
  const OutputFile& file;
  std::function<std::string()> contents;
};

/// Prints `text` and writes the reports. One that fails does not cost the others, and its `Error` is thrown at the end.
void deliver(std::string_view text, const std::vector<Report>& reports);

/// Throws `Error` unless a file could be written in this folder, once it has been created.
void check_folder(const std::string& path);
/// Also creates the folders above it. One that exists is fine. Throws `Error`.
void create_folder(const std::string& path);

}  // namespace nir::cli
