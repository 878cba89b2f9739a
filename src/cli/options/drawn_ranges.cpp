#include "src/cli/options/drawn_ranges.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include <nir/bounds.hpp>
#include <nir/vnnlib.hpp>

#include "src/cli/console.hpp"
#include "src/report/ranges.hpp"

namespace nir::cli {
namespace {

report::ValueRange range_of(const Box& box) {
  report::ValueRange range{.lower = std::ranges::min(box.lower), .upper = std::ranges::max(box.upper)};
  for (std::size_t element = 0; element < box.lower.size(); ++element) {
    const double width = box.upper[element] - box.lower[element];
    range.widest = std::isnan(width) ? HUGE_VAL : std::max(range.widest, width);
  }
  return range;
}

}  // namespace

std::vector<Option> DrawnRanges::after(std::vector<Option> options) {
  options.push_back({.synopsis = "--query FILE",
                     .target = &query_path_,
                     .help = "With --html: colour the nodes by their bounds over the inputs of this VNN-LIB file"});
  options.push_back(region_.range_option());
  return region_.after(std::move(options));
}

void DrawnRanges::check_usage(bool has_page) const {
  const int regions = region_.count(query_path_);
  if (regions > 1) {
    reject_usage("give the inputs in one way: --query FILE, --around FILE --radius R, or --range LOW:HIGH");
  }
  if (regions == 1 && !has_page) reject_usage("a region of inputs colours the page, so it needs --html FILE");
}

report::ValueRanges DrawnRanges::compute(const Model& model, int threads) const {
  if (region_.count(query_path_) == 0) return {};
  const Model function = as_function(model);
  const LowerOptions lowering{.name_every_value = true};
  const Problem problem = query_path_.empty() ? region_.pose_box(function, lowering)
                                              : pose(function.graph, read_query(query_path_), lowering);
  const Bounds bounds = compute_bounds(problem.graph, problem.network, problem.query,
                                       {.all_layers = true, .threads = static_cast<unsigned>(threads)});
  if (!bounds.reason.empty()) tell(Severity::note, bounds.reason);
  report::Ranges named = report::name_ranges(problem.network, bounds, 0);
  named.values.append_range(named.outputs);
  report::ValueRanges ranges;
  for (const report::NamedBox& value : named.values) {
    if (!value.box.lower.empty()) ranges[value.name] = range_of(value.box);
  }
  return ranges;
}

}  // namespace nir::cli
