#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/support.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"

namespace nir::cli {
namespace {

using report::Json;
using report::Tone;

std::string_view domain_of(const KnownOperator& known) {
  return known.domain.empty() ? "ai.onnx" : std::string_view(known.domain);
}

report::Cell verifiable_cell(const KnownOperator& known) {
  if (known.is_function) return {"if its body is", Tone::warning};
  const std::array<report::Cell, 3> cells{{{"no", Tone::faint}, {"partly", Tone::warning}, {"yes", Tone::good}}};
  return cells.at(std::to_underlying(verifiable(known)));
}

report::Row row_of(const KnownOperator& known) {
  report::Cell supported{"no", Tone::bad};
  if (known.is_supported()) supported = {known.is_function ? "as a function" : "yes", Tone::good};
  return {{known.name},
          {std::string(domain_of(known)), Tone::faint},
          {fmt::to_string(known.since)},
          supported,
          supported,
          verifiable_cell(known)};
}

Json describe_operator(const KnownOperator& known) {
  return Json::Object{{"name", known.name},
                      {"domain", domain_of(known)},
                      {"since", known.since},
                      {"typed", known.is_supported()},
                      {"evaluated", known.is_supported()},
                      {"function", known.is_function},
                      {"verifiable", verifiable_cell(known).text}};
}

std::string markdown_table(const std::vector<report::Row>& rows) {
  std::string text;
  for (const report::Row& row : rows) {
    for (const report::Cell& cell : row) text += fmt::format("| {} ", cell.text);
    text += &row == &rows.front() ? "|\n|---|---|---|---|---|---|\n" : "|\n";
  }
  return text;
}

class Ops final : public Command {
 public:
  Usage usage() override {
    return {.name = "ops",
            .purpose = "List the operators, and whether each is typed, evaluated and verifiable",
            .options = {{"OPERATOR", &names_, "List only these"}, {"--markdown", &markdown_, "Print a Markdown table"}},
            .examples = {"nir ops", "nir ops Conv Gelu --json"}};
  }

  Exit execute() override {
    if (json && markdown_) reject_usage("--markdown cannot go with --json");
    const std::vector<KnownOperator> chosen = chosen_operators();
    if (json) {
      print_json(Json::Object{{"version", 1}, {"operators", Json::array_of(chosen, describe_operator)}});
      return Exit::done;
    }
    std::vector<report::Row> rows(1);
    for (const char* title : {"Operator", "Domain", "Since", "Typed", "Evaluated", "Verifiable"}) {
      rows.front().push_back({title, Tone::strong});
    }
    for (const KnownOperator& known : chosen) rows.push_back(row_of(known));
    print(markdown_ ? markdown_table(rows) : table(rows, stdout_style()));
    return Exit::done;
  }

 private:
  std::vector<KnownOperator> chosen_operators() const {
    std::vector<KnownOperator> chosen = known_operators();
    if (names_.empty()) return chosen;
    std::erase_if(chosen, [&](const KnownOperator& known) { return !std::ranges::contains(names_, known.name); });
    for (const std::string& name : names_) {
      if (!std::ranges::contains(chosen, name, &KnownOperator::name)) {
        reject_usage(fmt::format("nir knows no operator \"{}\"; `nir ops` lists them all", name));
      }
    }
    return chosen;
  }

  std::vector<std::string> names_;
  bool markdown_ = false;
};

}  // namespace

std::unique_ptr<Command> ops_command() { return std::make_unique<Ops>(); }

}  // namespace nir::cli
