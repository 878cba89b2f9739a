#include "src/cli/options/layers.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <variant>

namespace nir::cli {

std::vector<Option> LayerOptions::after(std::vector<Option> options) {
  std::vector<std::string> orders{"parameters", "multiply-adds", "activations"};
  if (has_times_) orders.emplace_back("time");
  options.push_back({flag_, &is_flagged_, help_});
  options.push_back(
      {.synopsis = "--sort", .target = &sort_, .help = "Put the greatest first in that table", .choices = orders});
  options.push_back({.synopsis = "--depth N",
                     .target = &depth_,
                     .help = "Show only its sums by module, N levels deep",
                     .minimum = 1});
  options.push_back({"--csv FILE", &csv_, "Write that table as CSV"});
  return options;
}

LayerTableOptions LayerOptions::for_library() const {
  return {.order = sort_.empty() ? LayerOrder::graph : layer_order_named(sort_),
          .depth = static_cast<int>(std::min<std::int64_t>(depth_.value_or(0), std::numeric_limits<int>::max()))};
}

void LayerOptions::write(const std::optional<report::LayerCosts>& costs) const {
  if (costs && csv_.is_given()) csv_.write(to_csv(*costs));
}

report::Json with_costs(const report::Json& document, const std::optional<report::LayerCosts>& costs) {
  auto members = std::get<report::Json::Object>(document.held());
  if (costs) members.append_range(describe(*costs));
  return members;
}

}  // namespace nir::cli
