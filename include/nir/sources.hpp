#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nir {

/// A file or a folder as it was when it was read, or found missing.
struct Stamp {
  std::string path;
  std::string state;     ///< If this differs, it has changed.
  std::string identity;  ///< If this differs, it may be a copy, or have been written and backdated.

  bool operator==(const Stamp&) const = default;
};

/// What a result was made from. A results file keeps it, to tell whether the result still holds.
struct Sources {
  std::vector<Stamp> stamps;

  /// Results are equal if they say the same, wherever they come from.
  bool operator==(const Sources& /*other*/) const { return true; }
};

/// A digest of nir's own source code. The version number would not tell two commits apart, whose verdicts may differ.
std::string_view build_id();

}  // namespace nir
