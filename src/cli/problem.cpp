#include "src/cli/problem.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <nir/data_file.hpp>
#include <nir/fit.hpp>
#include <nir/vnnlib.hpp>

#include "src/cli/console.hpp"

namespace nir::cli {
namespace {

/// A decimal, or a fraction such as 8/255, exactly.
Number parse_number(std::string_view text, std::string_view option) {
  const std::size_t slash = text.find('/');
  const std::optional<Number> top = Number::parse(text.substr(0, slash));
  const std::optional<Number> bottom =
      slash == std::string_view::npos ? Number(1.0) : Number::parse(text.substr(slash + 1));
  if (!top || !bottom) reject_usage(fmt::format("{} takes numbers such as 0.01 or 8/255, not \"{}\"", option, text));
  return *top / *bottom;
}

InputRange parse_range(std::string_view text, std::string_view option) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) reject_usage(fmt::format("{} takes LOW:HIGH, not \"{}\"", option, text));
  InputRange range{.lower = parse_number(text.substr(0, colon), option),
                   .upper = parse_number(text.substr(colon + 1), option)};
  if (range.lower > range.upper) reject_usage(fmt::format("{} {} is empty: LOW is above HIGH", option, text));
  return range;
}

void require_one_list_of_scores(const Graph& graph) {
  const std::vector<ValueId> outputs = graph.output_values();
  if (outputs.size() != 1) {
    reject_usage(fmt::format("a top class needs one output, but the model has {}; write a query", outputs.size()));
  }
  const Type& type = graph.type(outputs.front());
  if (std::ranges::count_if(type.extents().value_or(Extents()), [](std::int64_t extent) { return extent > 1; }) > 1) {
    reject_usage(
        fmt::format("a top class needs one list of scores, but the output is {}; write a query", to_string(type)));
  }
}

}  // namespace

Problem pose(const Graph& graph, Query query, const LowerOptions& options) {
  const Graph fitted = fit_to_query(graph, query);
  return {.graph = fitted, .network = lower(fitted, options), .query = std::move(query)};
}

std::vector<Option> RegionOptions::after(std::vector<Option> options) {
  options.push_back({"--around FILE", &around_, "Instead of a query: the inputs near this .npy or .pb point"});
  options.push_back({"--radius R", &radius_, "How far each element may be from the point's, such as 0.01 or 8/255"});
  options.push_back({"--clip LOW:HIGH", &clip_, "Keep those inputs within this range"});
  return options;
}

Option RegionOptions::range_option() {
  return {"--range LOW:HIGH", &range_, "Instead of a query: every input in this range"};
}

int RegionOptions::count() const {
  if (around_.empty() != radius_.empty()) reject_usage("--around FILE and --radius R go together");
  if (around_.empty() && !clip_.empty()) reject_usage("--clip needs --around FILE");
  return (around_.empty() ? 0 : 1) + (range_.empty() ? 0 : 1);
}

Problem RegionOptions::pose_around(const Graph& graph, const Tensor& point, const LowerOptions& options) const {
  const Graph fitted =
      fit_to_inputs(graph, std::array{QueryTensor{.name = "its array", .shape = point.extents()}}, around_);
  Problem problem{.graph = fitted, .network = lower(fitted, options)};
  const std::optional<InputRange> clip = clip_.empty() ? std::nullopt : std::optional(parse_range(clip_, "--clip"));
  problem.query =
      box_query(box_around(point.to_reals(), parse_number(radius_, "--radius"), clip), problem.network.output_size());
  return problem;
}

Problem RegionOptions::pose_box(const Graph& graph, const LowerOptions& options) const {
  if (range_.empty()) return pose_around(graph, read_data(around_).tensor(), options);
  const Graph fitted = fit_to_inputs(graph, {}, "--range");
  Problem problem{.graph = fitted, .network = lower(fitted, options)};
  problem.query = box_query(std::vector(problem.network.input_size(), parse_range(range_, "--range")),
                            problem.network.output_size());
  return problem;
}

Problem RegionOptions::pose_robustness(const Graph& graph, std::optional<std::int64_t> label) const {
  const Tensor point = read_data(around_).tensor();
  Problem problem = pose_around(graph, point, {});
  require_one_list_of_scores(problem.graph);
  const std::vector<double> scores = problem.network.evaluate(point.to_reals())[problem.network.output()];
  const std::int64_t top = std::ranges::max_element(scores) - scores.begin();
  problem.query = robustness_query(std::move(problem.query.regions.front().box), scores.size(),
                                   static_cast<std::size_t>(label.value_or(top)));
  tell(Severity::note, fmt::format("the point's top class is {}; asking whether another can reach class {}'s score",
                                   top, label.value_or(top)));
  return problem;
}

}  // namespace nir::cli
