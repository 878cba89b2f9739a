#include "src/report/instances.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/report/verdict.hpp"

namespace nir::report {
namespace {

std::string_view outcome(const Instance& instance) { return instance.verdict ? to_string(*instance.verdict) : "error"; }

/// Quoted, and with a mark before what a spreadsheet would take for a formula.
std::string csv_text(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char character : text) field.append(character == '"' ? 2 : 1, character);
  return field + '"';
}

}  // namespace

InstanceTable::InstanceTable(std::span<const Instance> instances, const Style& style) : style_(style) {
  for (const Instance& instance : instances) {
    model_columns_ = std::max(model_columns_, printable(instance.model).size());
  }
}

std::string InstanceTable::heading() const {
  return style_.paint(Tone::strong,
                      fmt::format("{:9}  {:>8}  {:{}}  query", "verdict", "seconds", "model", model_columns_)) +
         '\n';
}

std::string InstanceTable::row(const Instance& instance) const {
  return fmt::format(
      "{}  {:8.3f}  {:{}}  {}\n",
      style_.paint(instance.verdict ? tone_of(*instance.verdict) : Tone::bad, fmt::format("{:9}", outcome(instance))),
      instance.seconds, printable(instance.model), model_columns_, printable(instance.query));
}

std::string totals(std::span<const Instance> instances) {
  std::map<std::string_view, int> counts;
  std::set<std::string_view> covered;
  double seconds = 0;
  for (const Instance& instance : instances) {
    ++counts[outcome(instance)];
    if (instance.verdict == Verdict::unsat) covered.insert(instance.arithmetic);
    seconds += instance.seconds;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} {}", count, name));
  const std::string proofs =
      covered.empty() ? "" : fmt::format(" Proofs cover {} arithmetic.", fmt::join(covered, " or "));
  return fmt::format("{} in {}: {}.{}\n", counted(std::ssize(instances), "instance"), duration(seconds),
                     fmt::join(parts, ", "), proofs);
}

Json describe(std::span<const Instance> instances) {
  const auto row = [](const Instance& instance) {
    return Json::Object{
        {"model", instance.model},          {"query", instance.query},
        {"verdict", outcome(instance)},     {"seconds", instance.seconds},
        {"domains", instance.domains},      {"reason", instance.reason.empty() ? Json() : Json(instance.reason)},
        {"arithmetic", instance.arithmetic}};
  };
  return Json::Object{{"version", 1}, {"instances", Json::array_of(instances, row)}};
}

std::string to_csv(std::span<const Instance> instances) {
  std::string text = "model,query,verdict,seconds,domains,reason\n";
  for (const Instance& instance : instances) {
    text += fmt::format("{},{},{},{:.4f},{},{}\n", csv_text(instance.model), csv_text(instance.query),
                        outcome(instance), instance.seconds, instance.domains, csv_text(instance.reason));
  }
  return text;
}

}  // namespace nir::report
