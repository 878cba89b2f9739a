#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "src/check/json.hpp"

namespace nir::checking {

/// A text that changes when the file does.
std::string stamp_of(const std::filesystem::path& file);

/// What all results files share. Each line is a result, with a "version" and an "origin" that says when it still holds.
class Journal {
 public:
  /// How an earlier run's results are taken up.
  struct Reader {
    /// Sees each line, and throws as nlohmann/json does if it is not what it expects.
    std::function<void(const Document&)> take;
    /// Then says of each, by its position among them, whether it is to be removed.
    std::function<bool(std::size_t)> is_stale = [](std::size_t) { return false; };
  };

  /// `options` names what would change a result. A last line that was cut short is removed. Throws `Error`, and leaves
  /// the file alone, if it holds anything and is not to be resumed, or holds anything but results with these options.
  Journal(std::filesystem::path path, bool resume, std::string_view options, const Reader& reader);

  std::string line(const Document& result, Document origin) const;
  /// In one write, so that the lines of runs that share the file do not mix. Throws `Error`.
  void append(std::string_view lines);

 private:
  std::string lines_that_stay(std::string_view text, const Reader& reader) const;

  std::filesystem::path path_;
  std::string options_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
};

}  // namespace nir::checking
