#include "src/report/simplification.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace nir::report {
namespace {

Row change_row(std::string label, std::int64_t before, std::int64_t after, std::string (*format)(std::int64_t)) {
  const Tone changed = after < before ? Tone::good : Tone::accent;
  return {{std::move(label)}, right(format(before)), right(format(after), after == before ? Tone::faint : changed)};
}

Json describe_graph(const Graph& graph) {
  Json::Object operators;
  for (const auto& [name, count] : count_operators(graph)) operators.emplace_back(name, count);
  return Json::Object{{"operators", operators}, {"constant_bytes", constant_bytes(graph)}};
}

std::string in_words(const Agreement& agreement) {
  if (agreement.samples == 0) return "Not compared with the original.";
  const std::string samples = counted(agreement.samples, "sampled input");
  if (agreement.largest_difference == 0) return fmt::format("Same outputs as the original on {}.", samples);
  return fmt::format("On {}, outputs differ from the original's by at most {:.1e} of their largest value.", samples,
                     agreement.largest_difference);
}

}  // namespace

Simplification simplify_and_check(const Model& model) {
  // Folding runs operators, whose meaning a newer opset may have changed.
  const auto newer = std::ranges::find(model.diagnostics, "newer-opset", &Diagnostic::code);
  if (newer != model.diagnostics.end()) throw Error(Failure::unsupported, {*newer});
  Simplification result{.before = model.graph, .after = simplify(model.graph)};
  result.agreement = check_agreement(result.before, result.after);
  return result;
}

std::string summary(const Simplification& simplification, const Style& style) {
  std::map<std::string, std::int64_t> before = count_operators(simplification.before);
  std::map<std::string, std::int64_t> after = count_operators(simplification.after);
  for (const auto& [name, count] : after) before.try_emplace(name, 0);

  std::vector<Row> rows{{{"Operator", Tone::strong}, right("Before", Tone::strong), right("After", Tone::strong)}};
  std::int64_t nodes_before = 0;
  std::int64_t nodes_after = 0;
  for (const auto& [name, count] : before) {
    rows.push_back(change_row(name, count, after[name], grouped));
    nodes_before += count;
    nodes_after += after[name];
  }
  rows.push_back(change_row("All nodes", nodes_before, nodes_after, grouped));
  rows.push_back(
      change_row("Constants", constant_bytes(simplification.before), constant_bytes(simplification.after), byte_size));
  return fmt::format("{}\n{}\n", table(rows, style), in_words(simplification.agreement));
}

Json describe(const Simplification& simplification) {
  return Json::Object{{"before", describe_graph(simplification.before)},
                      {"after", describe_graph(simplification.after)},
                      {"samples", std::int64_t{simplification.agreement.samples}},
                      {"largest_difference", simplification.agreement.largest_difference}};
}

}  // namespace nir::report
