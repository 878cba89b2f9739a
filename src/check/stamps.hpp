#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <nir/sources.hpp>

#include "src/check/json.hpp"
#include "src/io/read_log.hpp"

namespace nir::checking {

/// Of a folder, only the names of test data count, since reports may be written there too.
Stamp stamp_of(const std::filesystem::path& path);

/// While it lives, it stamps each path before this thread reads it, so that a file that changes meanwhile is read
/// again.
class Stamping {
 public:
  using Listener = std::function<void(const Stamp&)>;

  explicit Stamping(Listener listener);

  /// The names in a folder that concern test data, which are also its stamp. Throws `Error` if it cannot be listed.
  std::vector<std::string> list_test_data(const std::filesystem::path& folder);
  void require_unchanged() const { log_.require_unchanged(); }

 private:
  Listener listener_;
  std::set<std::string> seen_;
  io::ReadLog log_;
};

/// Writes stamps down, and tells whether they still hold. It looks at each file once, however many results rest on it.
class StampBook {
 public:
  /// With a digest of each file, by which it is known under another identity: as a copy, or from another machine.
  /// A path below `folder` is written relative to it.
  Document describe(std::span<const Stamp> stamps, const std::filesystem::path& folder);
  /// The present stamps of what `describe` wrote, unless any has changed.
  std::optional<Sources> confirm(const Document& described, const std::filesystem::path& folder);

 private:
  /// Empty unless the file is still as it was stamped.
  const std::string& digest(const Stamp& stamp);

  std::map<std::string, Stamp> present_;
  std::map<std::pair<std::string, std::string>, std::string> digests_;  ///< By path and identity.
};

}  // namespace nir::checking
