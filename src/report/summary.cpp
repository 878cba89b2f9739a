#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/declarations.hpp>

#include "src/report/describe.hpp"
#include "src/report/inspection.hpp"
#include "src/report/layer_costs.hpp"

namespace nir::report {
namespace {

// What keeps the summary to one screen. `--json` has everything.
constexpr std::size_t shown_values = 5;
constexpr std::size_t shown_obstacles = 3;
constexpr std::size_t shown_operators = 40;
constexpr std::size_t longest_name = 40;
constexpr std::size_t longest_property = 100;
constexpr std::size_t longest_cost = 240;
constexpr std::size_t label_columns = 12;

// The rows under a label, which stands beside the first.
std::vector<Row> labelled(std::string_view label, std::vector<Row> rows) {
  for (Row& row : rows) {
    row.insert(row.begin(), {fmt::format("{:{}}", std::exchange(label, ""), label_columns - 2), Tone::strong});
  }
  return rows;
}

std::string section(std::string_view label, std::vector<Row> rows, const Style& style) {
  return table(labelled(label, std::move(rows)), style);
}

std::string line(std::string_view label, Cell cell, const Style& style) {
  return section(label, {Row{std::move(cell)}}, style);
}

std::string phrase_section(std::string_view label, const std::vector<std::string>& phrases, Tone tone,
                           const Style& style) {
  std::vector<Row> rows;
  for (std::string& text : wrap(phrases, style.columns - label_columns)) rows.push_back({{std::move(text), tone}});
  return section(label, std::move(rows), style);
}

std::string quantity(const Dim& amount, std::string_view noun) {
  const std::optional<std::int64_t> number = amount.number();
  return number ? counted(*number, noun) : fmt::format("{} {}s", to_string(amount), noun);
}

std::string origin(const Metadata& metadata) {
  std::vector<std::string> parts;
  for (const auto& [domain, version] : metadata.opsets) {
    parts.push_back(fmt::format("{} {}", domain.empty() ? "opset" : domain, version));
  }
  if (metadata.ir_version != 0) parts.push_back(fmt::format("IR {}", metadata.ir_version));
  if (!metadata.producer.empty()) {
    parts.push_back(fmt::format("made by {}{}{}", metadata.producer, metadata.producer_version.empty() ? "" : " ",
                                metadata.producer_version));
  }
  parts.insert(parts.begin(), metadata.format);
  for (std::string& part : parts) part = shortened(printable(part), longest_property);
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string meaning_of_codes(const Metadata& metadata, const std::string& name) {
  const auto found = metadata.code_scales.find(name);
  if (found == metadata.code_scales.end()) return "";
  return fmt::format("scale {}, zero point {}", found->second.scale, found->second.zero_point);
}

std::vector<Row> value_rows(const Model& model, std::span<const Output> values) {
  std::vector<Row> rows;
  const std::vector<bool> is_declared = rests_on_declarations(model.graph);
  const std::size_t shown = values.size() > shown_values + 1 ? shown_values : values.size();
  for (const Output& value : values.first(shown)) {
    const Type& type = model.graph.type(value.value);
    const std::optional<std::int64_t> size = type.size().number();
    rows.push_back({{shortened(printable(value.name), longest_name)},
                    {to_string(type), Tone::accent},
                    {size ? counted(*size, "element") : "", Tone::faint}});
    if (is_declared[value.value.index]) rows.back().push_back({"as declared", Tone::warning});
    if (std::string codes = meaning_of_codes(model.metadata, value.name); !codes.empty()) {
      rows.back().push_back({std::move(codes), Tone::faint});
    }
  }
  if (values.empty()) rows.push_back({{"none", Tone::faint}});
  if (shown < values.size()) rows.push_back({{fmt::format("and {} more", values.size() - shown), Tone::faint}});
  return rows;
}

// One table, so that inputs and outputs line up.
std::string interface(const Model& model, const Style& style) {
  const Graph& graph = model.graph;
  std::vector<Row> rows = labelled("Inputs", value_rows(model, named_inputs(graph)));
  rows.append_range(labelled("Outputs", value_rows(model, graph.outputs())));
  return table(rows, style);
}

// Such as "4 Conv", the commonest first.
std::vector<std::string> operator_phrases(const std::map<std::string, std::int64_t>& counts) {
  std::vector<std::pair<std::string, std::int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.second; });
  std::vector<std::string> phrases;
  for (const auto& [name, count] : std::span(sorted).first(std::min(sorted.size(), shown_operators))) {
    phrases.push_back(fmt::format("{} {}", grouped(count), shortened(printable(name), longest_property)));
  }
  if (phrases.size() < sorted.size()) phrases.push_back(fmt::format("and {} more", sorted.size() - phrases.size()));
  return phrases;
}

std::string costs(const Model& model, const Style& style) {
  const FileCounts& counts = model.counts;
  std::string text = line("Weights",
                          {fmt::format("{}, {} (the file has {})", counted(counts.parameters, "parameter"),
                                       byte_size(counts.parameter_bytes), byte_size(counts.file_bytes))},
                          style);
  if (const std::optional<Quantization> found = quantization(model.graph)) {
    text += line("Quantized", {fmt::format("{} ({})", fmt::join(found->types, ", "), fmt::join(found->styles, ", "))},
                 style);
  }
  std::int64_t nodes = 0;
  for (const auto& [name, count] : counts.operators) nodes += count;
  std::string work = counted(nodes, "node");
  if (const Dim total = multiply_adds(model.graph); !model.failure && total != Dim(0)) {
    const std::string amount = quantity(total, "multiply-add");
    const bool readable = !total.is_unknown() && amount.size() <= longest_cost;
    work += ", " + (readable ? amount : "multiply-adds depend on the inputs");
  }
  return text + line("Work", {work}, style);
}

std::string memory_lines(const Model& model, const Style& style) {
  std::string text;
  if (const Dim peak = peak_activation_bytes(model.graph); !model.failure) {
    const bool readable = !peak.is_unknown() && to_string(peak).size() <= longest_cost;
    text =
        line("Memory", {readable ? bytes_text(peak) + " of activations at the peak" : "depends on the inputs"}, style);
  }
  if (const std::optional<Dim> bytes = cache_bytes_per_token(model.graph)) {
    text += line("Cache", {bytes_text(*bytes) + " for each token"}, style);
  }
  return text;
}

std::string verifiability(const Inspection& inspection, const Style& style) {
  const bool is_refused = !inspection.obstacles.empty();
  const std::vector<Diagnostic>& obstacles = is_refused ? inspection.obstacles : inspection.opaque_nodes;
  if (inspection.model.failure) return line("Verifiable", {"no, since it cannot be run", Tone::warning}, style);
  if (obstacles.empty()) {
    const bool was_read = inspection.model.counts.parameter_bytes <= most_inspected_bytes;
    return line("Verifiable", {was_read ? "yes" : "yes, unless `nir check` finds NaN in its weights", Tone::good},
                style);
  }
  const std::string answer =
      is_refused ? fmt::format("no, {}", counted(std::ssize(obstacles), "obstacle"))
                 : fmt::format("partly: {} can be run, but not bounded", counted(std::ssize(obstacles), "node"));
  std::vector<Row> rows{{{answer, Tone::warning}}};
  for (const Diagnostic& obstacle : std::span(obstacles).first(std::min(obstacles.size(), shown_obstacles))) {
    rows.push_back({{to_string(obstacle)}});
  }
  if (obstacles.size() > shown_obstacles) rows.push_back({{"--json lists them all", Tone::faint}});
  return section("Verifiable", std::move(rows), style);
}

Cell health(const Model& model) {
  std::vector<std::string> findings;
  for (const Severity severity : {Severity::error, Severity::warning}) {
    const std::int64_t count = std::ranges::count(model.diagnostics, severity, &Diagnostic::severity);
    if (count > 0) findings.push_back(counted(count, to_string(severity)));
  }
  const std::string details = findings.empty() ? "" : fmt::format(": {}", fmt::join(findings, ", "));
  if (model.failure == Failure::invalid) return {"invalid" + details, Tone::bad};
  if (model.failure) return {"can be shown, but not run" + details, Tone::warning};
  return {"valid" + details, findings.empty() ? Tone::good : Tone::warning};
}

}  // namespace

std::string summary(const Inspection& inspection, const Style& style) {
  const Model& model = inspection.model;
  std::string text = fmt::format("{}\n{}\n\n", style.paint(Tone::strong, inspection.path),
                                 style.paint(Tone::faint, origin(model.metadata)));
  text += interface(model, style) + '\n';
  text += costs(model, style) + memory_lines(model, style);
  text += phrase_section("Operators", operator_phrases(model.counts.operators), Tone::plain, style);
  text += phrase_section("Unknown", operator_phrases(unknown_operators(model.graph)), Tone::warning, style) + '\n';
  text += line("Status", health(model), style);
  return text + verifiability(inspection, style);
}

}  // namespace nir::report
