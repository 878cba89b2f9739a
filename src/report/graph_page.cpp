#include "src/report/graph_page.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "src/report/drawing.hpp"
#include "src/report/graphviz.hpp"
#include "src/report/page.hpp"

namespace nir::embedded {
extern const std::string_view graph_html;
extern const std::string_view graph_css;
extern const std::string_view graph_js;
}  // namespace nir::embedded

namespace nir::report {
namespace {

constexpr std::size_t most_boxes = 20'000;
// Past this, a layout that is found quickly matters more than the best one.
constexpr std::size_t polished_boxes = 500;
// Graphviz puts a node wherever an arrow crosses a row, so long arrows make its work quadratic.
constexpr std::size_t routed_crossings = 3'000;
constexpr std::size_t short_span = 12;

// The row of each box, if each lies just above its first user.
std::vector<std::size_t> rows_of(const Drawing& drawing) {
  std::vector<std::size_t> rows(drawing.boxes.size());
  for (const Drawing::Arrow& arrow : drawing.arrows) rows[arrow.to] = std::max(rows[arrow.to], rows[arrow.from] + 1);
  std::vector<bool> is_lowered(rows.size());
  for (const Drawing::Arrow& arrow : drawing.arrows | std::views::reverse) {
    const std::size_t above = rows[arrow.to] - 1;
    rows[arrow.from] = is_lowered[arrow.from] ? std::min(rows[arrow.from], above) : above;
    is_lowered[arrow.from] = true;
  }
  return rows;
}

// Takes out the long arrows if there are too many for Graphviz. The page draws them when one of their ends is selected.
std::vector<Drawing::Arrow> take_long_arrows(Drawing& drawing) {
  const std::vector<std::size_t> rows = rows_of(drawing);
  const auto span = [&](const Drawing::Arrow& arrow) { return rows[arrow.to] - rows[arrow.from]; };
  std::size_t crossings = 0;
  for (const Drawing::Arrow& arrow : drawing.arrows) crossings += span(arrow) - 1;
  std::vector<Drawing::Arrow> long_arrows;
  for (Drawing::Arrow& arrow : std::exchange(drawing.arrows, {})) {
    const bool is_routed = crossings <= routed_crossings || span(arrow) <= short_span;
    (is_routed ? drawing.arrows : long_arrows).push_back(std::move(arrow));
  }
  return long_arrows;
}

Json describe_box(const Drawing::Box& box) {
  constexpr std::array kinds{"input", "output", "operation", "unknown", "faulty"};
  const auto detail = [](const auto& entry) { return Json::Array{entry.first, entry.second}; };
  return Json::Object{{"kind", kinds.at(std::to_underlying(box.kind))},
                      {"title", box.title},
                      {"name", box.name},
                      {"details", Json::array_of(box.details, detail)}};
}

Json describe_arrow(const Drawing::Arrow& arrow) {
  return Json::Object{{"from", arrow.from}, {"to", arrow.to}, {"label", arrow.label}};
}

}  // namespace

std::string graph_page(const Inspection& inspection) {
  Drawing drawing = draw(inspection.model);
  if (drawing.boxes.size() > most_boxes) {
    throw Error(Failure::unsupported, "limit-exceeded",
                fmt::format("--html draws at most {} nodes, and this graph has {}", grouped(most_boxes),
                            grouped(std::ssize(drawing.boxes))));
  }
  const std::vector<Drawing::Arrow> long_arrows = take_long_arrows(drawing);
  std::vector<std::string> effort;
  if (drawing.boxes.size() > polished_boxes) effort = {"-Gnslimit=1", "-Gmclimit=0.2", "-Gsplines=polyline"};
  const std::string svg = lay_out_as_svg(to_dot(drawing), effort);

  const auto line = [](const Diagnostic& diagnostic) { return diagnostic_line(diagnostic, {}); };
  const std::string data = script_safe(Json::Object{{"path", printable(inspection.path)},
                                                    {"summary", summary(inspection, {.columns = 56})},
                                                    {"diagnostics", Json::array_of(inspection.model.diagnostics, line)},
                                                    {"boxes", Json::array_of(drawing.boxes, describe_box)},
                                                    {"arrows", Json::array_of(drawing.arrows, describe_arrow)},
                                                    {"longArrows", Json::array_of(long_arrows, describe_arrow)}});
  return fill_page(embedded::graph_html,
                   {{"style", embedded::graph_css}, {"svg", svg}, {"data", data}, {"script", embedded::graph_js}});
}

}  // namespace nir::report
