#include "src/report/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/problem.hpp>

#include "src/report/describe.hpp"

namespace nir::report {
namespace {

constexpr std::size_t inputs_to_show = 32;

/// Rounded down, so that 100% is never shown early.
std::string percentage(double share) { return fmt::format("{:.1f}%", std::floor(share * 1000) / 10); }

std::string meaning(const Answer& answer) {
  const VerifyResult& result = answer.result;
  if (result.verdict == Verdict::unsat && result.reason.empty()) {
    return fmt::format("no input in the region has the queried behaviour, {}", coverage(result.arithmetic));
  }
  if (!result.reason.empty()) return result.reason;
  if (result.verdict == Verdict::timed_out) {
    return fmt::format("no counterexample so far, and {} of the region proved",
                       percentage(result.progress.proved_share));
  }
  if (result.arithmetic == Arithmetic::quantized) return "the quantized model has the queried behaviour at this input";
  return fmt::format(
      "the model has the queried behaviour at this input, run in {}{}", arithmetic_of(result, answer.graph),
      result.witness && result.witness->holds_in_float64 ? " and in float64"
                                                         : ", but only through rounding: in float64 it has not");
}

std::string_view headline(Verdict verdict) {
  if (verdict == Verdict::sat) return "Counterexample";
  if (verdict == Verdict::unsat) return "Proved";
  return verdict == Verdict::unknown ? "Undecided" : "Out of time";
}

Json describe_witness(const Graph& graph, const Witness& witness) {
  return Json::Object{{"inputs", by_name(graph, named_inputs(graph), witness.inputs)},
                      {"outputs", by_name(graph, graph.outputs(), witness.outputs)},
                      {"holds_in_float64", witness.holds_in_float64},
                      {"nearest_inputs", witness.nearest_inputs}};
}

}  // namespace

std::string_view coverage(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::real) return "in real arithmetic";
  return arithmetic == Arithmetic::float32 ? "in floating point, whatever the order of summation"
                                           : "in the model's quantized arithmetic, fused or not";
}

std::string explanation(const Answer& answer, const Style& style) {
  const VerifyResult& result = answer.result;
  std::string text =
      fmt::format("{}: {} {}\n", style.paint(tone_of(result.verdict), headline(result.verdict)),
                  printable(meaning(answer)), style.paint(Tone::faint, fmt::format("({})", duration(answer.seconds))));
  if (result.witness && !result.witness->nearest_inputs.empty()) {
    const std::vector<std::size_t>& nearest = result.witness->nearest_inputs;
    text += diagnostic_line(
        {.severity = Severity::note,
         .message = fmt::format("the range of input {}{} holds no value of its type, so the witness takes the nearest",
                                nearest.front(),
                                nearest.size() > 1 ? fmt::format(" (and of {} more)", nearest.size() - 1) : "")},
        style);
  }
  if (result.suspect) {
    text += diagnostic_line({.severity = Severity::note,
                             .message = fmt::format("that input is {}", result.suspect->inputs.size() <= inputs_to_show
                                                                            ? fmt::format("{}", result.suspect->inputs)
                                                                            : "the \"suspect\" of --json")},
                            style);
  }
  return text;
}

Json describe(const Answer& answer) {
  const VerifyResult& result = answer.result;
  return Json::Object{{"version", 1},
                      {"verdict", to_string(result.verdict)},
                      {"arithmetic", arithmetic_of(result, answer.graph)},
                      {"seconds", answer.seconds},
                      {"domains", result.progress.domains},
                      {"proved_share", result.progress.proved_share},
                      {"operations", result.operations},
                      {"reason", text_or_null(result.reason)},
                      {"witness", result.witness ? describe_witness(answer.graph, *result.witness) : Json()},
                      {"suspect", result.suspect ? describe_witness(answer.graph, *result.suspect) : Json()}};
}

std::string progress_line(const Progress& progress, const Style& style) {
  constexpr double a_week = 7 * 24 * 3600;
  const double share = progress.proved_share;
  const double rate = static_cast<double>(progress.domains) / std::max(progress.seconds, 1e-3);
  const double left = share > 0 ? progress.seconds * (1 - share) / share : a_week;
  std::string text = fmt::format("{} proved, {} boxes/s, {} so far", percentage(share), grouped(std::llround(rate)),
                                 duration(progress.seconds));
  if (left < a_week) text += fmt::format(", about {} left", duration(left));
  return style.paint(Tone::faint, text.substr(0, style.columns - 1));
}

Tone tone_of(Verdict verdict) {
  if (verdict == Verdict::sat) return Tone::bad;
  return verdict == Verdict::unsat ? Tone::good : Tone::warning;
}

}  // namespace nir::report
