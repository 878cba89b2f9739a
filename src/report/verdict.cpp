#include "src/report/verdict.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/problem.hpp>

#include "src/report/describe.hpp"
#include "src/report/digits.hpp"

namespace nir::report {
namespace {

constexpr std::size_t inputs_to_show = 32;

/// Rounded down, so that 100% is never shown early.
std::string percentage(double share) { return fmt::format("{:.1f}%", std::floor(share * 1000) / 10); }

std::string meaning(const Answer& answer) {
  const VerifyResult& result = answer.result;
  const bool is_quantized = result.arithmetic == Arithmetic::quantized;
  if (result.verdict == Verdict::unsat && result.reason.empty()) {
    return fmt::format("no input in the region has the queried behaviour, {}",
                       coverage(result.arithmetic, result.runtimes));
  }
  if (result.verdict == Verdict::unsat) return result.reason + coverage(result.runtimes, to_string(result.arithmetic));
  if (!result.reason.empty()) return result.reason;
  if (result.verdict == Verdict::timed_out) {
    return fmt::format("no counterexample so far, and {} of the region proved",
                       percentage(result.progress.proved_share));
  }
  const std::string runtime = std::ranges::contains(result.runtimes, Runtime::reference)
                                  ? ""
                                  : coverage(result.runtimes, to_string(result.arithmetic));
  if (is_quantized) {
    return "the quantized model has the queried behaviour at this input" + runtime;
  }
  const std::string_view type = arithmetic_of(result, answer.graph);
  const std::string_view also = type == "float64" ? "" : " and in float64";
  return fmt::format(
      "the model has the queried behaviour at this input{}, run in {}{}", runtime, type,
      result.witness && result.witness->holds_in_float64 ? also : ", but only through rounding: in float64 it has not");
}

std::string_view headline(Verdict verdict) {
  if (verdict == Verdict::sat) return "Counterexample";
  if (verdict == Verdict::unsat) return "Proved";
  return verdict == Verdict::unknown ? "Undecided" : "Out of time";
}

std::string standing_lines(const Standing& standing, const Style& style) {
  std::vector<std::string> notes;
  if (standing.proved_margin || standing.closest_margin) {
    std::vector<std::string> parts;
    if (standing.proved_margin) {
      parts.push_back(fmt::format("proved to be at least {}", digits_below(*standing.proved_margin, 4)));
    }
    if (standing.closest_margin) {
      parts.push_back(fmt::format("{:.4g} at the closest input found", *standing.closest_margin));
    }
    notes.push_back(fmt::format("the margin, which a proof needs above zero, is {}", fmt::join(parts, ", and is ")));
  }
  if (standing.cases > 1) {
    notes.push_back(fmt::format("{} of {} cases {} open", standing.open_cases, standing.cases,
                                standing.open_cases == 1 ? "is" : "are"));
  }
  if (!standing.loosest_layer.empty()) {
    notes.push_back(fmt::format("the bounds loosen most at \"{}\", by a factor of {:.3g}", standing.loosest_layer,
                                standing.growth));
  }
  std::string text;
  for (const std::string& note : notes) text += diagnostic_line({.severity = Severity::note, .message = note}, style);
  return text;
}

Json describe_standing(const Graph& graph, const Standing& standing) {
  const bool has_point = !standing.closest_inputs.empty();
  return Json::Object{
      {"proved_margin", standing.proved_margin},
      {"closest_margin", standing.closest_margin},
      {"closest_inputs", has_point ? by_name(graph, named_inputs(graph), standing.closest_inputs) : Json()},
      {"open_cases", standing.open_cases},
      {"cases", standing.cases},
      {"loosest_layer", text_or_null(standing.loosest_layer)},
      {"growth", standing.loosest_layer.empty() ? Json() : Json(standing.growth)}};
}

Json::Object describe_witness(const Graph& graph, const Witness& witness) {
  return {{"inputs", by_name(graph, named_inputs(graph), witness.inputs)},
          {"outputs", by_name(graph, graph.outputs(), witness.outputs)},
          {"holds_in_float64", witness.holds_in_float64},
          {"nearest_inputs", witness.nearest_inputs}};
}

Json describe_suspect(const Graph& graph, const Suspect& suspect) {
  Json::Object described = describe_witness(graph, suspect);
  described.emplace_back("runtime", to_string(suspect.runtime));
  return described;
}

}  // namespace

std::string coverage(Arithmetic arithmetic, std::span<const Runtime> runtimes) {
  constexpr std::array arithmetics{"in real arithmetic", "in floating point, whatever the order of summation",
                                   "in the model's quantized arithmetic"};
  return arithmetics.at(std::to_underlying(arithmetic)) + coverage(runtimes, to_string(arithmetic));
}

std::string coverage(std::span<const Runtime> runtimes, std::string_view arithmetic) {
  constexpr std::array places{"as written", "in onnxruntime 1.26", "on TFLite's optimized kernels", "on XNNPACK"};
  std::string text;
  for (const auto [index, runtime] : std::views::enumerate(runtimes)) {
    text += index > 0 && index + 1 == std::ssize(runtimes) ? " and " : ", ";
    text += places.at(std::to_underlying(runtime));
    if (runtime != Runtime::onnxruntime) continue;
    if (arithmetic == "quantized") text += " on x86-64 with VNNI";
    if (arithmetic == "float32") text += " with any integer kernels as on x86-64 with VNNI";
  }
  return text;
}

Json describe(std::span<const Runtime> runtimes) {
  return Json::array_of(runtimes, [](Runtime runtime) { return Json(to_string(runtime)); });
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
  if (result.standing && !result.suspect) text += standing_lines(*result.standing, style);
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
                      {"runtimes", describe(result.runtimes)},
                      {"seconds", answer.seconds},
                      {"domains", result.progress.domains},
                      {"proved_share", result.progress.proved_share},
                      {"operations", result.operations},
                      {"lost_precision", result.lost_precision ? describe(*result.lost_precision) : Json()},
                      {"reason", text_or_null(result.reason)},
                      {"why_no_proof", text_or_null(result.why_no_proof)},
                      {"witness", result.witness ? Json(describe_witness(answer.graph, *result.witness)) : Json()},
                      {"suspect", result.suspect ? describe_suspect(answer.graph, *result.suspect) : Json()},
                      {"standing", result.standing ? describe_standing(answer.graph, *result.standing) : Json()}};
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
