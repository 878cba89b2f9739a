#include "src/report/ranges.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <span>

#include <fmt/format.h>

#include "src/report/activity.hpp"
#include "src/report/describe.hpp"
#include "src/report/digits.hpp"
#include "src/report/verdict.hpp"

namespace nir::report {
namespace {

constexpr const char* interrupted_ranges =
    "Unfinished: the run was interrupted. The ranges hold, but are looser than they could be.";

constexpr const char* late_ranges = "Unfinished: time ran out. The ranges hold, but are looser than they could be.";
// What keeps the text short. `--json` has everything.
constexpr std::size_t shown_elements = 40;

NamedBox cut(const Layer::Value& value, const Box& layer) {
  const auto part = [&](std::span<const double> ends) {
    return std::vector(std::from_range, ends.subspan(value.offset, value.size()));
  };
  return {.name = value.name, .shape = value.shape, .box = {.lower = part(layer.lower), .upper = part(layer.upper)}};
}

Row heading(const char* first) {
  return {{first, Tone::strong}, right("lower", Tone::strong), right("upper", Tone::strong), {}};
}

Row range_row(std::string label, std::span<const double> lower, std::span<const double> upper) {
  return {{std::move(label)},
          right(digits_below(std::ranges::min(lower), 7)),
          right(digits_above(std::ranges::max(upper), 7)),
          {}};
}

void add_output_rows(std::vector<Row>& rows, const NamedBox& output) {
  const std::span lower(output.box.lower);
  const std::span upper(output.box.upper);
  const std::size_t shown = std::min(lower.size(), shown_elements);
  for (std::size_t i = 0; i < shown; ++i) {
    rows.push_back(range_row(fmt::format("{}[{}]", output.name, i), lower.subspan(i, 1), upper.subspan(i, 1)));
    if (output.least.empty()) continue;
    for (const ReachedValue* reached : {&output.least[i], &output.greatest[i]}) {
      rows.back().insert(rows.back().end() - 1,
                         right(reached->inputs.empty() ? "" : fmt::format("{:.7g}", reached->value)));
    }
  }
  if (shown < lower.size()) {
    rows.push_back(range_row(fmt::format("{}[{}..{}]", output.name, shown, lower.size() - 1), lower.subspan(shown),
                             upper.subspan(shown)));
  }
}

Json describe_range(const NamedBox& named) {
  Json::Object range{
      {"name", named.name}, {"shape", named.shape}, {"lower", named.box.lower}, {"upper", named.box.upper}};
  if (named.least.empty()) return range;
  const auto value = [](const ReachedValue& reached) { return reached.inputs.empty() ? Json() : Json(reached.value); };
  const auto inputs = [](const ReachedValue& reached) {
    return reached.inputs.empty() ? Json() : Json(reached.inputs);
  };
  range.append_range(Json::Object{{"reached_lower", Json::array_of(named.least, value)},
                                  {"reached_upper", Json::array_of(named.greatest, value)},
                                  {"lower_inputs", Json::array_of(named.least, inputs)},
                                  {"upper_inputs", Json::array_of(named.greatest, inputs)}});
  return range;
}

}  // namespace

Ranges name_ranges(const Network& network, const Bounds& bounds, double seconds) {
  Ranges ranges{
      .arithmetic = bounds.arithmetic, .runtimes = bounds.runtimes, .reason = bounds.reason, .seconds = seconds};
  for (const Layer::Value& value : network.output_values()) {
    NamedBox& output = ranges.outputs.emplace_back(cut(value, bounds.output));
    if (bounds.least.empty()) continue;
    output.least.assign_range(std::span(bounds.least).subspan(value.offset, value.size()));
    output.greatest.assign_range(std::span(bounds.greatest).subspan(value.offset, value.size()));
  }
  for (const auto& [layer, box] : std::views::zip(network.layers(), bounds.layers)) {
    for (const Layer::Value& value : layer.values) {
      if (value.size() > 0) ranges.values.push_back(cut(value, box));
    }
  }
  return ranges;
}

std::string summary(const Ranges& ranges, const Style& style) {
  std::string text;
  if (!ranges.values.empty()) {
    std::vector<Row> rows{heading("value")};
    for (const NamedBox& value : ranges.values) {
      rows.push_back(range_row(value.name + ' ' + to_string(value.shape), value.box.lower, value.box.upper));
    }
    text = table(rows, style) + '\n';
  }
  if (ranges.activity) text += summary(*ranges.activity, style);
  std::vector<Row> rows{heading("output")};
  if (!ranges.outputs.empty() && !ranges.outputs.front().least.empty()) {
    rows.front().insert(rows.front().end() - 1,
                        {right("least reached", Tone::strong), right("greatest reached", Tone::strong)});
  }
  for (const NamedBox& output : ranges.outputs) add_output_rows(rows, output);
  const std::string footer =
      fmt::format("Proved {} ({})", coverage(ranges.arithmetic, ranges.runtimes), duration(ranges.seconds));
  text += table(rows, style);
  if (ranges.jacobian) text += '\n' + summary(*ranges.jacobian, style);
  if (ranges.timed_out) text += style.paint(Tone::warning, late_ranges) + '\n';
  if (ranges.interrupted) text += style.paint(Tone::warning, interrupted_ranges) + '\n';
  return text + style.paint(Tone::faint, footer) + '\n';
}

Json describe(const Ranges& ranges) {
  Json::Object document{{"version", 1},
                        {"outputs", Json::array_of(ranges.outputs, describe_range)},
                        {"arithmetic", to_string(ranges.arithmetic)},
                        {"runtimes", describe(ranges.runtimes)},
                        {"reason", text_or_null(ranges.reason)},
                        {"seconds", ranges.seconds},
                        {"finished", !ranges.interrupted && !ranges.timed_out}};
  if (ranges.jacobian) document.emplace_back("jacobian", describe(*ranges.jacobian));
  if (!ranges.values.empty()) document.emplace_back("values", Json::array_of(ranges.values, describe_range));
  if (ranges.activity) document.append_range(describe(*ranges.activity));
  return document;
}

LayerPlot plot_of(const Ranges& ranges, const std::string& model_path) {
  LayerPlot plot{.title = "Bounds of " + model_path,
                 .paragraphs = {fmt::format("The width of each element's range over the region, proved {}. A sudden "
                                            "growth shows where the bounds, or the model, come apart.",
                                            coverage(ranges.arithmetic, ranges.runtimes))},
                 .series = {"widest", "median"}};
  if (ranges.interrupted) plot.paragraphs.emplace_back(interrupted_ranges);
  for (const auto& [name, shape, box, least, greatest] : ranges.values) {
    std::vector<double> widths(std::from_range, std::views::zip_transform(std::minus(), box.upper, box.lower));
    std::ranges::replace_if(widths, [](double width) { return std::isnan(width); }, HUGE_VAL);
    std::ranges::sort(widths);
    const bool is_coded = std::ranges::contains(ranges.activity->quantizers, name, &Saturation::name);
    plot.layers.push_back({.name = name,
                           .detail = to_string(shape) + (is_coded ? ", in codes" : ""),
                           .values = {widths.back(), widths[widths.size() / 2]},
                           .note = note_on(*ranges.activity, name),
                           .warns = was_seen_to_saturate(*ranges.activity, name)});
  }
  return plot;
}

}  // namespace nir::report
