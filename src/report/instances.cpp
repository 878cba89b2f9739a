#include "src/report/instances.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/report/json.hpp"
#include "src/report/verdict.hpp"

namespace nir::report {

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

std::string InstanceTable::row(const InstanceResult& result) const {
  return fmt::format(
      "{}  {:8.3f}  {:{}}  {}\n",
      style_.paint(result.verdict ? tone_of(*result.verdict) : Tone::bad, fmt::format("{:9}", result.outcome())),
      result.seconds, printable(result.model), model_columns_, printable(result.query));
}

std::string totals(std::span<const ListRow> rows) {
  std::map<std::string_view, int> counts;
  std::set<std::string_view> covered;
  std::set<Runtime> runtimes;
  double seconds = 0;
  for (const ListRow& row : rows) {
    if (!row.is_finished) {
      ++counts["unfinished"];
      continue;
    }
    const InstanceResult& result = *row.result;
    ++counts[result.outcome()];
    if (result.verdict == Verdict::unsat) {
      covered.insert(result.arithmetic);
      runtimes.insert_range(result.runtimes);
    }
    seconds += result.seconds;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} {}", count, name));
  const std::string proofs =
      covered.empty() ? ""
                      : fmt::format(" Proofs cover {} arithmetic{}.", fmt::join(covered, " or "),
                                    coverage(std::vector(std::from_range, runtimes),
                                             covered.contains("quantized") ? "quantized" : *covered.begin()));
  return fmt::format("{} in {}: {}.{}{}\n", counted(std::ssize(rows), "instance"), duration(seconds),
                     fmt::join(parts, ", "), proofs, counts.contains("unfinished") ? " The run was interrupted." : "");
}

std::string instances_json(std::span<const ListRow> rows) {
  std::vector<std::string> results;
  Json::Array unfinished;
  for (const auto& [instance, result, is_finished] : rows) {
    if (result) results.push_back(to_json(*result));
    if (!is_finished) unfinished.emplace_back(Json::Object{{"model", instance.model}, {"query", instance.query}});
  }
  return fmt::format("{{\"version\":1,\"finished\":{},\"instances\":[\n{}\n],\"unfinished\":{}}}\n", unfinished.empty(),
                     fmt::join(results, ",\n"), to_string(Json(unfinished)));
}

std::string instances_csv(std::span<const ListRow> rows) {
  std::string text = "model,query,verdict,seconds,domains,reason\n";
  for (const auto& [instance, result, is_finished] : rows) {
    text += fmt::format("{},{},", csv_field(instance.model), csv_field(instance.query));
    text += is_finished ? fmt::format("{},{:.4f},{},{}\n", result->outcome(), result->seconds, result->domains,
                                      csv_field(result->reason))
                        : "unfinished,,,the run was interrupted\n";
  }
  return text;
}

}  // namespace nir::report
