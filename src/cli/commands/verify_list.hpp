#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nir/instances.hpp>

#include "src/cli/command.hpp"
#include "src/cli/options/results.hpp"
#include "src/cli/options/search.hpp"
#include "src/report/instances.hpp"

namespace nir::cli {

/// `nir verify --instances`, with the options that only it has.
class VerifyList {
 public:
  /// A command's own options, followed by these.
  std::vector<Option> after(std::vector<Option> options);

  bool is_given() const { return !list_path_.empty(); }
  /// Throws `Error` for options that do not go together.
  void check_usage(bool json) const;

  Exit run(const ShapeChoices& shapes, const SearchOptions& search, bool json, std::string_view expected) const;

 private:
  std::vector<Instance> chosen_rows(std::optional<double> timeout) const;
  report::ListRow row_for(const Instance& instance, const InstanceOptions& options,
                          std::optional<InstanceResultsFile>& file) const;

  std::string list_path_;
  std::optional<std::int64_t> row_;
  OutputFile csv_ = OutputFile::csv();
  ResultsOptions results_;
};

}  // namespace nir::cli
