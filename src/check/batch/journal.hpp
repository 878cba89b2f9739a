#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "src/check/json.hpp"
#include "src/check/stamps.hpp"
#include "src/io/stream.hpp"

namespace nir::checking {

/// What all results files share. Each line is a result, with a "version" and an "origin" that says when it still holds.
/// An entry is the lines for one piece of work. One that no longer holds stays until another has taken its place.
class Journal {
 public:
  /// How an earlier run's results are taken up. All throw as nlohmann/json does at what they do not expect.
  struct Reader {
    /// What a line is about, and the number of lines in its entry. It sees the lines of every build of nir.
    std::function<std::pair<std::string, std::size_t>(const Document&)> identify;
    /// Sees each entry that this build made, and says whether it holds.
    std::function<bool(Journal&, const std::string& key, std::span<const Document>)> take;
    /// Whether the entry with this first line is of work that was lost or given up. That says less than the result
    /// before it, so it does not erase that.
    std::function<bool(const Document&)> is_failure;
  };

  /// `options` names what would change a result. An entry that was cut short is removed. Throws `Error`, and leaves the
  /// file alone, if another run has it, if it holds anything and is not to be resumed, or if it holds anything but
  /// results with these options.
  Journal(std::filesystem::path path, bool resume, std::string_view options, const Reader& reader);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// The sources of a line, if none has changed and `required` are among them. Their paths are relative to `folder`.
  std::optional<Sources> confirm(const Document& line, std::span<const Stamp> required,
                                 const std::filesystem::path& folder = {});
  /// Those of `required` that the sources lack are added.
  std::string line(const Document& result, Document origin, Sources sources, std::span<const Stamp> required,
                   const std::filesystem::path& folder = {});
  /// A whole entry. Throws `Error`.
  void append(const std::string& key, std::string lines);

 private:
  struct Entry {
    std::string key;
    std::string lines;
    bool holds = false;
  };

  void open_and_lock();
  void read_entries(std::string_view text, const Reader& reader);
  std::string contents() const;

  std::filesystem::path path_;
  std::string options_;
  std::function<bool(const Document&)> is_failure_;
  io::Stream stream_;
  StampBook stamps_;
  std::vector<Entry> entries_;
};

}  // namespace nir::checking
