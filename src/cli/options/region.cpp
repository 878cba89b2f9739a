#include "src/cli/options/region.hpp"

#include <string_view>

#include <fmt/format.h>
#include <nir/data_file.hpp>
#include <nir/fit.hpp>
#include <nir/vnnlib.hpp>

#include "src/cli/console.hpp"

namespace nir::cli {

Number parse_number(std::string_view text, std::string_view option) {
  const std::size_t slash = text.find('/');
  const std::optional<Number> top = Number::parse(text.substr(0, slash));
  const std::optional<Number> bottom =
      slash == std::string_view::npos ? Number(1.0) : Number::parse(text.substr(slash + 1));
  if (!top || !bottom) reject_usage(fmt::format("{} takes numbers such as 0.01 or 8/255, not \"{}\"", option, text));
  return *top / *bottom;
}

namespace {

constexpr std::int64_t most_inputs = 1 << 24;

InputRange parse_range(std::string_view text, std::string_view option) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) reject_usage(fmt::format("{} takes LOW:HIGH, not \"{}\"", option, text));
  InputRange range{.lower = parse_number(text.substr(0, colon), option),
                   .upper = parse_number(text.substr(colon + 1), option)};
  if (range.lower > range.upper) reject_usage(fmt::format("{} {} is empty: LOW is above HIGH", option, text));
  return range;
}

}  // namespace

std::vector<Option> RegionOptions::after(std::vector<Option> options) {
  options.push_back({"--around FILE", &around_, "Instead of a query: the inputs near this .npy or .pb point"});
  options.push_back({"--radius R", &radius_, "How far each element may be from the point's, such as 0.01 or 8/255"});
  options.push_back({"--clip LOW:HIGH", &clip_, "Keep those inputs within this range"});
  return options;
}

Option RegionOptions::range_option() {
  return {"--range LOW:HIGH", &range_, "Instead of a query: every input in this range"};
}

int RegionOptions::count(const std::string& query_path) const {
  if (around_.empty() != radius_.empty()) reject_usage("--around FILE and --radius R go together");
  if (around_.empty() && !clip_.empty()) reject_usage("--clip needs --around FILE");
  return (query_path.empty() ? 0 : 1) + (around_.empty() ? 0 : 1) + (range_.empty() ? 0 : 1);
}

Neighbourhood RegionOptions::neighbourhood() const {
  return {.centre = read_data(around_).tensor(),
          .radius = has_radius() ? parse_number(radius_, "--radius") : Number(),
          .clip = clip_.empty() ? std::nullopt : std::optional(parse_range(clip_, "--clip")),
          .name = around_};
}

Query RegionOptions::box_for(const Graph& graph) const {
  if (range_.empty()) {
    const Neighbourhood around = neighbourhood();
    Query query = box_query(box_around(around.centre.to_reals(), around.radius, around.clip), 0);
    query.inputs = {{.name = "its array", .shape = around.centre.extents()}};
    return query;
  }
  const Graph fitted = fit_to_inputs(graph, {}, "the range");
  Dim size = 0;
  for (const ValueId input : fitted.inputs()) size = size + fitted.type(input).size();
  if (size.number().value_or(INT64_MAX) > most_inputs) {
    reject_usage(fmt::format("--range needs inputs of known shapes, and at most {} elements", most_inputs));
  }
  Query query = box_query(std::vector(*size.number(), parse_range(range_, "--range")), 0);
  query.inputs.clear();
  return query;
}

Problem RegionOptions::pose_box(const Graph& graph, const LowerOptions& options) const {
  if (range_.empty()) return pose_around(graph, neighbourhood(), options);
  return pose_within(graph, parse_range(range_, "--range"), options);
}

Problem RegionOptions::pose_robustness(const Graph& graph, std::optional<std::int64_t> label) const {
  auto [problem, top] = nir::pose_robustness(graph, neighbourhood(), label);
  tell(Severity::note, fmt::format("the point's top class is {}; asking whether another can reach class {}'s score",
                                   top, label.value_or(top)));
  return problem;
}

}  // namespace nir::cli
