#include "src/report/graph_page.hpp"

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "src/report/digits.hpp"
#include "src/report/page.hpp"
#include "src/report/weight_summary.hpp"

namespace nir::embedded {
extern const std::string_view graph_html;
extern const std::string_view graph_css;
extern const std::string_view graph_folds_js;
extern const std::string_view graph_layout_js;
extern const std::string_view graph_shapes_js;
extern const std::string_view graph_panel_js;
extern const std::string_view graph_js;
}  // namespace nir::embedded

namespace nir::report {
namespace {

constexpr std::size_t most_boxes = 20'000;
constexpr int range_digits = 4;

Json describe_change(Drawing::Change change) {
  constexpr std::array names{"", "added", "removed", "changed"};
  return names.at(std::to_underlying(change));
}

Json describe_arrow(const Drawing::Arrow& arrow) {
  return Json::Object{
      {"from", arrow.from}, {"to", arrow.to}, {"label", arrow.label}, {"change", describe_change(arrow.change)}};
}

Json describe_lines(const Drawing::Lines& lines) {
  return Json::array_of(lines, [](const auto& line) { return Json::Array{line.first, line.second}; });
}

// The number by which it is coloured, and the formula, if it is one.
Json describe_measure(const Dim& amount) {
  return Json::Array{estimate(amount), amount.is_number() ? Json() : Json(printable(to_string(amount)))};
}

// Turns boxes into JSON. A weight that several of them read is summarised once.
class BoxWriter {
 public:
  explicit BoxWriter(const ValueRanges& ranges) : ranges_(ranges) {}

  Json write(const Drawing::Box& box) {
    constexpr std::array kinds{"input", "output", "operation", "unknown", "faulty"};
    const auto weight = [this](const Drawing::Weight& used) {
      return Json::Object{{"role", used.role}, {"name", used.name}, {"summary", position_of(used.value)}};
    };
    return Json::Object{{"kind", kinds.at(std::to_underlying(box.kind))},
                        {"title", box.title},
                        {"name", box.name},
                        {"modules", box.modules},
                        {"activation", box.activation},
                        {"diagnostics", describe_lines(box.diagnostics)},
                        {"attributes", describe_lines(box.attributes)},
                        {"operands", describe_lines(box.operands)},
                        {"results", describe_lines(box.results)},
                        {"weights", Json::array_of(box.weights, weight)},
                        {"work", describe_measure(box.cost.multiply_adds)},
                        {"memory", describe_measure(box.cost.activation_bytes)},
                        {"parameters", describe_measure(box.cost.parameters)},
                        {"ranges", ranges_of(box)},
                        {"change", describe_change(box.change)},
                        {"note", box.note}};
  }

  Json::Array take_summaries() { return std::move(summaries_); }

 private:
  std::size_t position_of(const Tensor& tensor) {
    const auto [entry, is_new] =
        positions_.try_emplace({tensor.storage_id(), tensor.element_type(), tensor.extents()}, summaries_.size());
    if (is_new) summaries_.emplace_back(summarize_weight(tensor));
    return entry->second;
  }

  Json ranges_of(const Drawing::Box& box) const {
    Json::Array found;
    for (const std::string& name : box.values) {
      const auto entry = ranges_.find(name);
      if (entry == ranges_.end()) continue;
      const ValueRange& range = entry->second;
      found.emplace_back(Json::Object{{"lower", digits_below(range.lower, range_digits)},
                                      {"upper", digits_above(range.upper, range_digits)},
                                      {"widest", range.widest}});
    }
    return found;
  }

  const ValueRanges& ranges_;
  std::map<std::tuple<const void*, ElementType, Extents>, std::size_t> positions_;
  Json::Array summaries_;
};

}  // namespace

std::string graph_page(const Drawing& drawing, const GraphCaption& caption) {
  if (drawing.boxes.size() > most_boxes) {
    throw Error(Failure::unsupported, "limit-exceeded",
                fmt::format("--html draws at most {} nodes, and this graph has {}", grouped(most_boxes),
                            grouped(std::ssize(drawing.boxes))));
  }
  BoxWriter writer(caption.ranges);
  const auto line = [](const Diagnostic& diagnostic) { return diagnostic_line(diagnostic, {}); };
  const auto box = [&](const Drawing::Box& drawn) { return writer.write(drawn); };
  const Json data = Json::Object{{"path", printable(caption.title)},
                                 {"summary", caption.summary},
                                 {"diagnostics", Json::array_of(caption.diagnostics, line)},
                                 {"assumedSize", assumed_size},
                                 {"boxes", Json::array_of(drawing.boxes, box)},
                                 {"weights", writer.take_summaries()},
                                 {"arrows", Json::array_of(drawing.arrows, describe_arrow)}};
  const std::string script = fmt::format("{}{}{}{}{}", embedded::graph_folds_js, embedded::graph_layout_js,
                                         embedded::graph_shapes_js, embedded::graph_panel_js, embedded::graph_js);
  return html_page({.style = embedded::graph_css, .body = embedded::graph_html, .script = script}, data);
}

std::string graph_page(const Inspection& inspection, ValueRanges ranges) {
  return graph_page(draw(inspection.model), {.title = inspection.path,
                                             .summary = summary(inspection, {.columns = 56}),
                                             .diagnostics = inspection.model.diagnostics,
                                             .ranges = std::move(ranges)});
}

}  // namespace nir::report
