#include "src/report/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <variant>

#include <fmt/format.h>
#include <nir/robustness.hpp>

#include "src/io/digest.hpp"
#include "src/report/page.hpp"
#include "src/report/question.hpp"
#include "src/report/region_map.hpp"

namespace nir::embedded {
extern const std::string_view evidence_html;
extern const std::string_view evidence_css;
extern const std::string_view evidence_js;
}  // namespace nir::embedded

namespace nir::report {
namespace {

struct Picture {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 1;
  bool channels_first = true;
};

/// A flat input counts if it is a square of a size that images have.
std::optional<Picture> picture_in(const Graph& graph) {
  constexpr std::int64_t least_side = 8;
  if (graph.inputs().size() != 1) return std::nullopt;
  Extents extents = graph.type(graph.inputs().front()).extents().value_or(Extents());
  std::erase(extents, 1);
  Picture picture;
  if (extents.size() == 1) {
    picture.channels = extents.front() % 3 == 0 && extents.front() >= 3072 ? 3 : 1;
    picture.height = picture.width = std::llround(std::sqrt(extents.front() / picture.channels));
    if (picture.height * picture.width * picture.channels != extents.front() || picture.width < 2 * least_side) {
      return std::nullopt;
    }
  } else if (extents.size() == 2) {
    picture = {.height = extents[0], .width = extents[1]};
  } else if (extents.size() == 3 && extents[0] == 3) {
    picture = {.height = extents[1], .width = extents[2], .channels = 3};
  } else if (extents.size() == 3 && extents[2] == 3) {
    picture = {.height = extents[0], .width = extents[1], .channels = 3, .channels_first = false};
  }
  return std::min(picture.height, picture.width) >= least_side ? std::optional(picture) : std::nullopt;
}

/// The region that holds a point, or else the first.
const Region& region_of(const Query& query, std::span<const double> point) {
  const auto holds = [&](const Region& region) {
    return std::ranges::equal(region.box, point, [](const InputRange& range, double value) {
      return range.lower.rounded_down() <= value && value <= range.upper.rounded_up();
    });
  };
  const auto found = std::ranges::find_if(query.regions, holds);
  return found == query.regions.end() ? query.regions.front() : *found;
}

std::vector<double> original_of(const Asked& asked, const Region& region) {
  if (asked.point.size() == region.box.size()) return asked.point;
  std::vector<double> centre;
  for (const InputRange& range : region.box) {
    centre.push_back(std::midpoint(range.lower.rounded_down(), range.upper.rounded_up()));
  }
  if (const std::optional<Ball>& ball = asked.problem.query.ball) {
    for (const Ball::Axis& axis : ball->axes) centre[axis.input] = axis.centre.rounded_down();
  }
  return centre;
}

std::string amount(double change, bool of_pixels) {
  const double levels = change * UINT8_MAX;
  const bool is_whole = of_pixels && change < 1 && levels > 0.5 && std::abs(levels - std::round(levels)) < 1e-3;
  return is_whole ? fmt::format("{:.0f}/255", levels) : fmt::format("{:.4g}", change);
}

Json describe_picture(const std::optional<Picture>& picture) {
  if (!picture) return {};
  return Json::Object{{"height", picture->height},
                      {"width", picture->width},
                      {"channels", picture->channels},
                      {"channels_first", picture->channels_first}};
}

}  // namespace

std::string summary_of_witness(const Asked& asked, const Witness& witness) {
  const Query& query = asked.problem.query;
  std::int64_t moved = 0;
  double most = 0;
  for (const auto [before, after] :
       std::views::zip(original_of(asked, region_of(query, witness.inputs)), witness.inputs)) {
    if (std::abs(after - before) <= 0x1p-23 * std::abs(before)) continue;  // It was only rounded to its type.
    ++moved;
    most = std::max(most, std::abs(after - before));
  }
  std::string text;
  if (const std::optional<std::size_t> label = defended_class(query)) {
    std::vector<double> rivals = witness.outputs;
    rivals.at(*label) = -HUGE_VAL;
    const std::size_t rival = top_class(rivals);
    text = fmt::format("class {} {} {}; ", *label, rivals[rival] > witness.outputs[*label] ? "becomes" : "ties with",
                       rival);
  }
  const std::optional<Picture> picture = picture_in(asked.problem.graph);
  std::string_view noun = "input";
  if (picture) noun = picture->channels == 1 ? "pixel" : "colour value";
  const std::string_view origin = asked.point.empty() ? " from the region's centre" : "";
  if (moved == 0) return fmt::format("{}no {} moves{}", text, noun, origin);
  return fmt::format("{}{} {}{}, by at most {}", text, counted(moved, noun), moved == 1 ? "moves" : "move", origin,
                     amount(most, picture.has_value()));
}

Json describe(const Answer& answer, const Asked& asked) {
  Json::Object document = std::get<Json::Object>(describe(answer).held());
  const auto describe_file = [](const std::string& path) {
    return Json::Object{{"path", path}, {"sha256", text_or_null(io::sha256_of(path))}};
  };
  const std::optional<Witness>& witness = answer.result.witness;
  document.append_range(Json::Object{{"question", question_in_words(asked.problem, asked.feature_names)},
                                     {"change", witness ? Json(summary_of_witness(asked, *witness)) : Json()},
                                     {"files", Json::array_of(asked.files, describe_file)},
                                     {"nir", NIR_VERSION}});
  return document;
}

std::string evidence_page(const Answer& answer, const Asked& asked) {
  const VerifyResult& result = answer.result;
  const Problem& problem = asked.problem;
  const Witness* witness = result.witness ? &*result.witness : nullptr;
  if (result.suspect) witness = &*result.suspect;
  std::vector<double> inputs =
      witness != nullptr ? witness->inputs : result.standing.value_or(Standing()).closest_inputs;
  Json::Object data{{"answer", describe(answer, asked)}, {"explanation", explanation(answer, {})}};
  if (!problem.query.regions.empty()) {
    const Region& region = region_of(problem.query, inputs);
    const std::optional<Picture> picture = picture_in(problem.graph);
    const auto ends = [](const InputRange& range) {
      return std::vector{range.lower.rounded_down(), range.upper.rounded_up()};
    };
    data.append_range(Json::Object{{"inputs", inputs},
                                   {"outputs", witness != nullptr ? witness->outputs : std::vector<double>()},
                                   {"original", original_of(asked, region)},
                                   {"has_point", !asked.point.empty()},
                                   {"picture", describe_picture(picture)},
                                   {"ranges", picture ? Json() : Json::array_of(region.box, ends)},
                                   {"input_names", picture ? Json() : Json(input_names(problem, asked.feature_names))},
                                   {"output_names", output_names(problem)},
                                   {"map", picture ? Json() : map_region(problem, result)}});
  }
  return html_page({embedded::evidence_css, embedded::evidence_html, embedded::evidence_js}, data);
}

}  // namespace nir::report
