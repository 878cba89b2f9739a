#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>

#include "src/report/instances.hpp"

namespace nir::cli {

/// A JSON Lines file, with a line for each instance of a list, that survives the death of its writer.
class InstanceResults {
 public:
  /// `options` names what would change a verdict. On resuming, it throws `Error` and leaves the file alone if that is
  /// no results file or was made with other options.
  InstanceResults(std::filesystem::path path, bool resume, std::string_view options);

  /// Fills in the results that an earlier run left, unless the files' `stamp` has changed since, or the instance stayed
  /// open under another timeout.
  bool recall(report::Instance& instance, const std::string& stamp) const;
  void append(const report::Instance& instance, const std::string& stamp);

 private:
  /// Fills `earlier_`, and returns the whole lines.
  std::string read_earlier();

  std::filesystem::path path_;
  std::string options_;
  std::multimap<std::string, report::Instance> earlier_;  ///< By names and stamp.
  std::ofstream stream_;
};

}  // namespace nir::cli
