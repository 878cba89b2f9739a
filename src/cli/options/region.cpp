#include "src/cli/options/region.hpp"

#include <cctype>
#include <filesystem>
#include <string_view>
#include <utility>

#include <fmt/format.h>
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

InputRange parse_range(std::string_view text, std::string_view option) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) reject_usage(fmt::format("{} takes LOW:HIGH, not \"{}\"", option, text));
  InputRange range{.lower = parse_number(text.substr(0, colon), option),
                   .upper = parse_number(text.substr(colon + 1), option)};
  if (range.lower > range.upper) reject_usage(fmt::format("{} {} is empty: LOW is above HIGH", option, text));
  return range;
}

/// No number has two letters after its point.
bool names_file(const std::string& radius) {
  const std::string extension = std::filesystem::path(radius).extension().string();
  return extension.size() > 2 && std::isalpha(static_cast<unsigned char>(extension[2])) != 0 &&
         std::isalpha(static_cast<unsigned char>(extension[1])) != 0;
}

double real_value(const Number& code, const CodeScale& codes) {
  return codes.scale * (code.rounded_down() - static_cast<double>(codes.zero_point));
}

}  // namespace

void tell_units(const Model& model, const Neighbourhood& around) {
  const double radius = around.radius.rounded_down();
  if (radius <= 0) return;
  for (const auto& [name, codes] : input_scales(model)) {
    tell(Severity::note, is_float(around.centre.element_type())
                             ? fmt::format(R"(the point is in real units; in codes of "{}", the radius is {:.4g})",
                                           name, radius / codes.scale)
                             : fmt::format(R"(the point is in codes of "{}"; in real units, the radius is {:.4g})",
                                           name, radius * codes.scale));
  }
}

std::vector<Option> RegionOptions::after(std::vector<Option> options) {
  options.push_back({"--around FILE", &around_,
                     "Instead of a query: the inputs near the point in this .npy, .npz, .pb, CSV, PNG or JPEG file"});
  options.push_back(
      {"--radius R", &radius_,
       "How far each element may move, such as 8/255, or a .npy file of radii: in codes for an integer point"});
  options.push_back({"--clip LOW:HIGH", &clip_, "Keep those inputs within this range"});
  return options;
}

Option RegionOptions::range_option() {
  return {"--range LOW:HIGH", &range_, "Instead of a query: every input in this range"};
}

Option RegionOptions::norm_option() {
  return {.synopsis = "--norm",
          .target = &norm_,
          .help = "How --radius is measured: inf (the default), 2, 1, or 0 for a number of elements",
          .choices = {"inf", "2", "1", "0"}};
}

int RegionOptions::count(const std::string& query_path) const {
  if (around_.empty() != radius_.empty()) reject_usage("--around FILE and --radius R go together");
  if (around_.empty() && !clip_.empty()) reject_usage("--clip needs --around FILE");
  if (around_.empty() && !norm_.empty()) reject_usage("--norm needs --around FILE");
  return (query_path.empty() ? 0 : 1) + (around_.empty() ? 0 : 1) + (range_.empty() ? 0 : 1);
}

Neighbourhood RegionOptions::neighbourhood(const Graph& model) const {
  if (!points_) {
    points_ = read_points(around_, model);
    if (points_->is_image && is_float(points_->values.element_type())) {
      tell(Severity::note, "the image's pixels are taken from 0 to 1");
    }
  }
  const bool has_radii = names_file(radius_);
  return {.centre = points_->values,
          .radius = has_radius() && !has_radii ? parse_number(radius_, "--radius") : Number(),
          .clip = clip_.empty() ? std::nullopt : std::optional(parse_range(clip_, "--clip")),
          .name = around_,
          .norm = norm_named(norm_),
          .radii = has_radii ? std::optional(read_points(radius_, {}).values) : std::nullopt};
}

std::vector<std::string> RegionOptions::files() const {
  if (around_.empty()) return {};
  return names_file(radius_) ? std::vector{around_, radius_} : std::vector{around_};
}

ModelPair RegionOptions::pose_comparison(const Model& first, const Model& second) const {
  if (range_.empty()) return nir::pose_comparison(first, second, neighbourhood(first.graph));
  return nir::pose_comparison(first, second, parse_range(range_, "--range"));
}

Problem RegionOptions::pose_box(const Model& model, const LowerOptions& options) const {
  if (range_.empty()) {
    const Neighbourhood around = neighbourhood(model.graph);
    Problem problem = pose_around(model, around, options);
    tell_units(model, around);
    return problem;
  }
  const InputRange range = parse_range(range_, "--range");
  Problem problem = pose_within(model, range, options);
  for (const auto& [name, codes] : input_scales(model)) {
    tell(Severity::note, fmt::format(R"(the range is in codes of "{}"; in real units, it is {:.4g} to {:.4g})", name,
                                     real_value(range.lower, codes), real_value(range.upper, codes)));
  }
  return problem;
}

Problem RegionOptions::pose_robustness(const Model& model, std::optional<std::int64_t> label) const {
  const Neighbourhood around = neighbourhood(model.graph);
  Robustness posed = nir::pose_robustness(model, around, label);
  tell_units(model, around);
  tell(Severity::note, fmt::format("the point's top class is {}; asking whether another can reach class {}'s score",
                                   posed.top_class, label.value_or(posed.top_class)));
  return std::move(posed.problem);
}

}  // namespace nir::cli
