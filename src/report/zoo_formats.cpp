#include <algorithm>
#include <iterator>
#include <set>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/report/json.hpp"
#include "src/report/zoo_report.hpp"

namespace nir::report {
namespace {

constexpr std::string_view not_checked = "the run was interrupted before it was checked";

std::string first_finding(const CheckResult& model) {
  return model.diagnostics.empty() ? "" : to_string(model.diagnostics.front());
}

// The text must be `printable`, but for its line breaks.
std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    escaped += std::string_view("<>&\"").contains(character) ? fmt::format("&#{};", int{character})
                                                             : std::string(1, character);
    // The two code points that are printable, but that XML forbids.
    if (escaped.ends_with("\uFFFE") || escaped.ends_with("\uFFFF")) escaped.replace(escaped.size() - 3, 3, "\uFFFD");
  }
  return escaped;
}

std::string test_case(std::string_view path, std::string_view inside) {
  return fmt::format("    <testcase classname=\"nir.check\" name=\"{}\">{}</testcase>\n", xml_text(printable(path)),
                     inside);
}

// JUnit tells a test that failed from one that could not be carried out, which is an error.
std::string test_case(const Zoo& zoo, const CheckResult& model) {
  std::string findings;
  for (const Diagnostic& diagnostic : model.diagnostics) findings += xml_text(diagnostic_line(diagnostic, {}));
  std::string inside;
  if (zoo.gate.fails(model)) {
    inside = fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", model.was_stopped() ? "error" : "failure",
                         model.status == Status::ok ? "warning" : to_string(model.status),
                         xml_text(first_finding(model)), findings);
  } else if (!findings.empty()) {
    inside = fmt::format("<system-out>{}</system-out>", findings);
  }
  return test_case(model.path, inside);
}

}  // namespace

std::string zoo_json(const Zoo& zoo) {
  Json::Object counts;
  for (const Status status : all_statuses) counts.emplace_back(to_string(status), zoo.count(status));
  std::vector<std::string> models;
  std::vector<std::string> failed;
  for (const CheckResult& model : zoo.models) {
    models.push_back(to_json(model));
    if (zoo.gate.fails(model)) failed.push_back(model.path);
  }
  return fmt::format(
      "{{\"version\":1,\"finished\":{},\"counts\":{},\"models\":[\n{}\n],\"failed\":{},\"unfinished\":{}}}\n",
      zoo.unfinished.empty(), to_string(Json(counts)), fmt::join(models, ",\n"), to_string(Json(failed)),
      to_string(Json(zoo.unfinished)));
}

std::string zoo_csv(const Zoo& zoo) {
  std::string text = "path,status,errors,warnings,codes,opsets,parameters,replayed,verifiable,message\n";
  for (const CheckResult& model : zoo.models) {
    std::set<std::string_view> codes;
    for (const Diagnostic& diagnostic : model.diagnostics) codes.insert(diagnostic.code);
    text += fmt::format("{},{},{},{},{},{},{},{},{},{}\n", csv_field(model.path), to_string(model.status),
                        model.count(Severity::error), model.count(Severity::warning),
                        csv_field(fmt::to_string(fmt::join(codes, " "))), csv_field(opsets_text(model)),
                        model.parameters, model.replayed, model.verifiable, csv_field(first_finding(model)));
  }
  for (const std::string& file : zoo.unfinished) {
    text += fmt::format("{},unfinished,,,,,,,,{}\n", csv_field(file), not_checked);
  }
  return text;
}

std::string zoo_junit(const Zoo& zoo) {
  const auto errors = std::ranges::count_if(
      zoo.models, [&](const CheckResult& model) { return model.was_stopped() && zoo.gate.fails(model); });
  const auto failed =
      std::ranges::count_if(zoo.models, [&](const CheckResult& model) { return zoo.gate.fails(model); });
  std::string text =
      fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="nir check" tests="{}" failures="{}" errors="{}">
)",
                  zoo.models.size() + zoo.unfinished.size(), failed - errors, errors + std::ssize(zoo.unfinished));
  for (const CheckResult& model : zoo.models) text += test_case(zoo, model);
  for (const std::string& file : zoo.unfinished) {
    text += test_case(file, fmt::format(R"(<error type="unfinished" message="{}"/>)", not_checked));
  }
  return text + "  </testsuite>\n</testsuites>\n";
}

}  // namespace nir::report
