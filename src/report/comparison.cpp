#include "src/report/comparison.hpp"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/alignment.hpp>

#include "src/report/describe.hpp"
#include "src/report/digits.hpp"
#include "src/report/verdict.hpp"

namespace nir::report {
namespace {

constexpr const char* interrupted_comparison = "Unfinished: the run was interrupted. What is shown holds.";

// What keeps the text short. `--json` has everything.
constexpr std::size_t shown_inputs = 8;
constexpr std::size_t longest_value_name = 36;
constexpr int difference_digits = 6;

const Observation& observation(const Compared& compared) {
  return compared.comparison ? compared.comparison->observed : compared.drift->observed;
}

std::vector<std::size_t> input_sizes(const Compared& compared) {
  return compared.comparison ? sizes_of(compared.graph, named_inputs(compared.graph)) : compared.drift->input_sizes;
}

std::vector<std::size_t> output_sizes(const Compared& compared) {
  return compared.comparison ? sizes_of(compared.graph, compared.graph.outputs()) : compared.drift->output_sizes;
}

std::string element_name(const Compared& compared, std::size_t element) {
  for (const auto& [output, size] : std::views::zip(compared.graph.outputs(), output_sizes(compared))) {
    if (element < size) return fmt::format("{}[{}]", output.name, element);
    element -= size;
  }
  return "no output";
}

std::string where_observed(const Compared& compared) {
  const Observation& seen = observation(compared);
  if (seen.difference == 0) return "";
  return fmt::format("{} is {:.7g} in the first model and {:.7g} in the second", element_name(compared, seen.element),
                     seen.first[seen.element], seen.second[seen.element]);
}

std::string input_text(const Compared& compared) {
  const std::vector<double>& inputs = observation(compared).inputs;
  const std::size_t hidden = inputs.size() - std::min(inputs.size(), shown_inputs);
  return fmt::format("{:.9g}{}", fmt::join(inputs | std::views::take(shown_inputs), " "),
                     hidden > 0 ? fmt::format(" and {} more, which --json lists", hidden) : "");
}

std::string what_is_proved(const Comparison& comparison) {
  if (comparison.identical) return "the two are the same operations on the same weights";
  if (!comparison.proved) return comparison.reason;
  if (comparison.arithmetic != Arithmetic::quantized) {
    return "throughout the region, " + coverage(comparison.arithmetic, comparison.runtimes);
  }
  return "throughout the region, in the models' own arithmetic" + coverage(comparison.runtimes, "quantized");
}

std::string what_it_means(const Compared& compared) {
  const Comparison& comparison = *compared.comparison;
  if (comparison.verdict == Verdict::unsat) return "Proved: " + compared.claim;
  if (comparison.verdict == Verdict::sat) return "Counterexample: at this input it is false that " + compared.claim;
  if (comparison.verdict == Verdict::timed_out) return "Out of time: it is open whether " + compared.claim;
  if (comparison.verdict) return "Undecided: " + comparison.reason;
  if (comparison.without_rounding) {
    return fmt::format(
        "What was observed is rounding, which the proof leaves out: without it they differ by at most {}",
        digits_above(*comparison.without_rounding, 3));
  }
  if (!comparison.proved) return "There is no bound";
  if (!comparison.finished) return "Stopped before the two met; the largest difference lies between them";
  return comparison.reason.empty() ? "The two have met" : "They come no closer: " + comparison.reason;
}

std::size_t top_of(const std::vector<double>& scores) {
  return static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
}

std::string comparison_table(const Compared& compared, const Style& style) {
  const Comparison& comparison = *compared.comparison;
  const Observation& seen = comparison.observed;
  std::string text = table({{{"observed", Tone::strong},
                             {digits_below(seen.difference, difference_digits)},
                             {where_observed(compared), Tone::faint}},
                            {{"proved", Tone::strong},
                             {comparison.proved ? digits_above(*comparison.proved, difference_digits) : "none"},
                             {what_is_proved(comparison), Tone::faint}},
                            {{"at input", Tone::strong}, {input_text(compared)}}},
                           style);
  if (comparison.verdict == Verdict::sat && compared.claim.contains("class") &&
      top_of(seen.first) != top_of(seen.second)) {
    text += fmt::format("The first model's top class there is {}, and the second's is {}.\n", top_of(seen.first),
                        top_of(seen.second));
  }
  return comparison.verdict ? fmt::format("{}\n{}", to_string(*comparison.verdict), text) : text;
}

double relative(const Drift& drift) { return drift.rms == 0 ? 0 : drift.rms / drift.magnitude; }

/// The value at which the relative difference grows most, if it grows anywhere.
const Drift* steepest(const DriftReport& report) {
  const Drift* found = nullptr;
  double before = 0;
  double most = 0;
  for (const Drift& drift : report.values) {
    if (relative(drift) - before > most) found = &drift;
    most = std::max(most, relative(drift) - before);
    before = relative(drift);
  }
  return found;
}

/// What is said beside each value.
std::vector<std::string> drift_remarks(const Compared& compared) {
  const DriftReport& report = *compared.drift;
  std::vector<std::string> remarks(report.values.size());
  const std::optional<std::size_t> departure = first_departure(compared.graph, report);
  if (!departure) return remarks;
  remarks[*departure] = "first departs here";
  if (const Drift* marked = steepest(report)) {
    std::string& remark = remarks[marked - report.values.data()];
    remark = remark.empty() ? "grows most here" : "first departs and grows most here";
  }
  return remarks;
}

std::string drift_table(const Compared& compared, const Style& style) {
  std::vector<Row> rows{{{"first", Tone::strong},
                         {"second", Tone::strong},
                         right("largest", Tone::strong),
                         right("rms", Tone::strong),
                         right("relative", Tone::strong),
                         {}}};
  for (const auto& [drift, remark] : std::views::zip(compared.drift->values, drift_remarks(compared))) {
    rows.push_back(
        {{shortened(printable(drift.first), longest_value_name), drift.is_output ? Tone::strong : Tone::plain},
         {shortened(printable(drift.second), longest_value_name)},
         right(fmt::format("{:.3g}", drift.largest)),
         right(fmt::format("{:.3g}", drift.rms)),
         right(fmt::format("{:.3g}%", 100 * relative(drift))),
         {remark, Tone::warning}});
  }
  return table(rows, style);
}

std::string sampling(const Compared& compared) {
  const auto count = static_cast<std::int64_t>(compared.drift->samples);
  if (compared.sampled_on.empty()) return "Measured on the given data, and not proved";
  return fmt::format("Measured on {} {}, and not proved", counted(count, "sample"), compared.sampled_on);
}

std::string test_outcome(const Compared& compared, const Style& style) {
  if (!compared.passed) return "";
  const std::string observed = digits_below(compared.drift->observed.difference, difference_digits);
  if (*compared.passed) {
    return style.paint(Tone::good,
                       fmt::format("Passed: on these inputs {}. This is a test, and no proof", compared.claim)) +
           '\n';
  }
  return style.paint(Tone::bad, fmt::format("Failed: it is false that {}. They differ by {}, where {}", compared.claim,
                                            observed, where_observed(compared))) +
         '\n';
}

Json describe_drift(const Drift& drift) {
  return Json::Object{{"first", drift.first},       {"second", drift.second},   {"operator", drift.op},
                      {"output", drift.is_output},  {"largest", drift.largest}, {"rms", drift.rms},
                      {"relative", relative(drift)}};
}

}  // namespace

std::string summary(const Compared& compared, const Style& style) {
  std::string ending = style.paint(Tone::faint, fmt::format("({})", duration(compared.seconds)));
  if (compared.interrupted) ending += '\n' + style.paint(Tone::warning, interrupted_comparison);
  if (!compared.comparison) {
    return drift_table(compared, style) + fmt::format("{} {}\n", style.paint(Tone::faint, sampling(compared)), ending) +
           test_outcome(compared, style);
  }
  const Tone tone = compared.comparison->verdict.transform(tone_of).value_or(Tone::faint);
  std::string text = comparison_table(compared, style);
  if (std::optional<Diagnostic> lost = compared.comparison->lost_precision) {
    lost->severity = Severity::note;
    text += diagnostic_line(*lost, style);
  }
  return text + fmt::format("{} {}\n", style.paint(tone, what_it_means(compared)), ending);
}

Json describe(const Compared& compared) {
  const Graph& graph = compared.graph;
  const Observation& seen = observation(compared);
  const Comparison comparison = compared.comparison.value_or(Comparison());
  Json::Object document{{"version", 1},
                        {"observed", seen.difference},
                        {"proved", comparison.proved},
                        {"arithmetic", comparison.proved ? Json(to_string(comparison.arithmetic)) : Json()},
                        {"runtimes", describe(comparison.runtimes)},
                        {"lost_precision", comparison.lost_precision ? describe(*comparison.lost_precision) : Json()},
                        {"observed_in", describe(seen.runtimes)},
                        {"without_rounding", comparison.without_rounding},
                        {"identical", comparison.identical},
                        {"finished", comparison.finished},
                        {"interrupted", compared.interrupted},
                        {"verdict", comparison.verdict ? Json(to_string(*comparison.verdict)) : Json()},
                        {"reason", text_or_null(comparison.reason)},
                        {"passed", compared.passed},
                        {"transposed", compared.transposed},
                        {"seconds", compared.seconds},
                        {"input", by_name(named_inputs(graph), input_sizes(compared), seen.inputs)},
                        {"first", by_name(graph.outputs(), output_sizes(compared), seen.first)},
                        {"second", by_name(graph.outputs(), output_sizes(compared), seen.second)}};
  if (compared.drift) {
    document.emplace_back("samples", compared.drift->samples);
    document.emplace_back("first_departure", first_departure(graph, *compared.drift));
    document.emplace_back("values", Json::array_of(compared.drift->values, describe_drift));
  }
  return document;
}

LayerPlot plot_of(const Compared& compared) {
  LayerPlot plot{.title = fmt::format("{} against {}", compared.first_path, compared.second_path),
                 .series = {"largest difference", "rms difference", "rms of the value"}};
  if (compared.comparison) {
    plot.paragraphs.push_back(fmt::format("Outputs: {}; {}. {}.", progress_line(*compared.comparison),
                                          what_is_proved(*compared.comparison), what_it_means(compared)));
  }
  plot.paragraphs.push_back(sampling(compared) +
                            ": how far each value is from its counterpart. The nearer the differences come to the "
                            "value's own size, the further the two have drifted.");
  if (compared.interrupted) plot.paragraphs.emplace_back(interrupted_comparison);
  for (const auto& [drift, remark] : std::views::zip(compared.drift->values, drift_remarks(compared))) {
    plot.layers.push_back(
        {.name = drift.first,
         .detail = drift.first == drift.second ? drift.op : drift.op + ", against " + drift.second,
         .values = {drift.largest, drift.rms, drift.magnitude},
         .note = fmt::format("{:.3g}%{}{}", 100 * relative(drift), remark.empty() ? "" : ", ", remark),
         .warns = !remark.empty()});
  }
  return plot;
}

std::string progress_line(const Comparison& comparison) {
  return fmt::format("observed {}, proved {}", digits_below(comparison.observed.difference, difference_digits),
                     comparison.proved ? digits_above(*comparison.proved, difference_digits) : "nothing");
}

}  // namespace nir::report
