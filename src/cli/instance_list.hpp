#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "src/cli/command.hpp"
#include "src/cli/search.hpp"
#include "src/cli/shape_options.hpp"
#include "src/report/instances.hpp"

namespace nir::cli {

/// Says so on stderr if `--expect` was given, and names another verdict.
bool meets_expectation(Verdict verdict, std::string_view expected);

/// `nir verify --instances`, with the options that only it has.
class InstanceList {
 public:
  /// A command's own options, followed by these.
  std::vector<Option> after(std::vector<Option> options);

  bool is_given() const { return !list_path_.empty(); }
  /// Throws `Error` for options that do not go together, or that would replace an input. A run may be long, so this
  /// comes first.
  void check_usage() const;

  Exit run(const ShapeOptions& shapes, SearchSettings settings, bool json, std::string_view expected) const;

 private:
  std::vector<report::Instance> chosen_rows(const SearchSettings& settings) const;

  std::string list_path_;
  std::string csv_path_;
  std::string results_path_;
  std::string pending_path_;
  std::string lost_through_;
  std::optional<std::int64_t> row_;
  bool resume_ = false;
};

}  // namespace nir::cli
