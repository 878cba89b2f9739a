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
// Graphviz puts a node wherever an arrow crosses a row, so many long arrows are too much for it.
constexpr std::size_t routed_crossings = 3'000;
constexpr std::size_t short_span = 12;
// Its time also grows with the square of the nodes, so a large graph is cut into bands, at rows that few arrows leave.
constexpr std::size_t uncut_boxes = 500;
constexpr std::ptrdiff_t band_boxes = 100;
constexpr std::ptrdiff_t cut_arrows = 8;

using Arrows = std::vector<Drawing::Arrow>;

Arrows take_if(Arrows& arrows, const auto& wanted) {
  Arrows taken;
  for (Drawing::Arrow& arrow : std::exchange(arrows, {})) (wanted(arrow) ? taken : arrows).push_back(std::move(arrow));
  return taken;
}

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

// Takes out the long arrows if there are too many. The page draws one while either of its ends is selected.
Arrows take_long_arrows(Arrows& arrows, const std::vector<std::size_t>& rows) {
  const auto span = [&](const Drawing::Arrow& arrow) { return rows[arrow.to] - rows[arrow.from]; };
  std::size_t crossings = 0;
  for (const Drawing::Arrow& arrow : arrows) crossings += span(arrow) - 1;
  return take_if(arrows,
                 [&](const Drawing::Arrow& arrow) { return crossings > routed_crossings && span(arrow) > short_span; });
}

// Takes out the arrows between bands. Graphviz then lays out each band alone, and the page draws these arrows.
Arrows take_bridges(Arrows& arrows, const std::vector<std::size_t>& rows) {
  if (rows.size() <= uncut_boxes) return {};
  std::vector<std::ptrdiff_t> boxes_in(rows.size());
  for (const std::size_t row : rows) ++boxes_in[row];
  std::vector<std::ptrdiff_t> change_in_arrows(rows.size());
  for (const Drawing::Arrow& arrow : arrows) {
    ++change_in_arrows[rows[arrow.from]];
    --change_in_arrows[rows[arrow.to]];
  }
  std::vector<std::size_t> bands{0};
  std::ptrdiff_t boxes = 0;
  std::ptrdiff_t leaving = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    boxes += boxes_in[row];
    leaving += change_in_arrows[row];
    // A narrow place is better, so a cut takes more arrows only as its band grows.
    const bool cuts = leaving <= std::min(boxes / band_boxes, cut_arrows);
    bands.push_back(bands.back() + (cuts ? 1 : 0));
    if (cuts) boxes = 0;
  }
  return take_if(arrows, [&](const Drawing::Arrow& arrow) { return bands[rows[arrow.from]] != bands[rows[arrow.to]]; });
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
  const std::vector<std::size_t> rows = rows_of(drawing);
  const Arrows long_arrows = take_long_arrows(drawing.arrows, rows);
  const Arrows bridges = take_bridges(drawing.arrows, rows);
  std::vector<std::string> options;
  if (drawing.boxes.size() > uncut_boxes) options = {"-Gnslimit=2", "-Gmclimit=0.2"};
  // One column of the unconnected parts, in the order of their first boxes.
  if (!bridges.empty()) options.insert(options.end(), {"-Gpackmode=array_i1", "-Gpack=32"});
  const std::string svg = lay_out_as_svg(to_dot(drawing), options);

  const auto line = [](const Diagnostic& diagnostic) { return diagnostic_line(diagnostic, {}); };
  const Json data = Json::Object{{"path", printable(inspection.path)},
                                 {"summary", summary(inspection, {.columns = 56})},
                                 {"diagnostics", Json::array_of(inspection.model.diagnostics, line)},
                                 {"boxes", Json::array_of(drawing.boxes, describe_box)},
                                 {"arrows", Json::array_of(drawing.arrows, describe_arrow)},
                                 {"bridges", Json::array_of(bridges, describe_arrow)},
                                 {"longArrows", Json::array_of(long_arrows, describe_arrow)}};
  const std::string body = fmt::format(fmt::runtime(embedded::graph_html), fmt::arg("svg", svg));
  return html_page({embedded::graph_css, body, embedded::graph_js}, data);
}

}  // namespace nir::report
