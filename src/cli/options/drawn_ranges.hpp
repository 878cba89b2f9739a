#pragma once

#include <vector>

#include <nir/model.hpp>

#include "src/cli/command.hpp"
#include "src/cli/options/region.hpp"
#include "src/report/graph_page.hpp"

namespace nir::cli {

/// The region of inputs over which the graph page shows the bounds of each value.
class DrawnRanges {
 public:
  /// A command's own options, followed by those that give a region.
  std::vector<Option> after(std::vector<Option> options);

  /// Throws `Error` for several regions, or for one without a page.
  void check_usage(bool has_page) const;
  /// Empty if no region was given. Throws `Error` if the model cannot be bounded.
  report::ValueRanges compute(const Model& model, int threads) const;

 private:
  std::string query_path_;
  RegionOptions region_;
};

}  // namespace nir::cli
