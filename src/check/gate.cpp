#include <algorithm>
#include <ranges>
#include <string_view>

#include <fmt/format.h>
#include <nir/gate.hpp>

#include "src/check/blockers.hpp"
#include "src/check/json.hpp"
#include "src/io/file.hpp"

namespace nir {
namespace {

using checking::Document;

// JSON cannot hold every name as it is, so a name is compared as it would be written.
std::string path_key(std::string_view path) {
  return checking::dump(std::filesystem::path(path).lexically_normal().native());
}

std::vector<CheckResult> parse_results(std::string_view text) {
  std::vector<CheckResult> results;
  if (const Document whole = Document::parse(text, nullptr, /*allow_exceptions=*/false); whole.contains("models")) {
    if (whole.at("version") != 1) throw Document::other_error::create(0, "another version", &whole);
    for (const Document& entry : whole.at("models")) results.push_back(checking::check_result_of(entry));
    return results;
  }
  for (const auto part : text | std::views::split('\n')) {
    const std::string_view line(part);
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    const Document entry = Document::parse(line);
    if (entry.at("version") != 1) throw Document::other_error::create(0, "another version", &entry);
    results.push_back(checking::check_result_of(entry));
  }
  return results;
}

}  // namespace

std::vector<CheckResult> read_check_results(const std::filesystem::path& path) {
  try {
    return parse_results(io::read_file(path).text());
  } catch (const Document::exception&) {
    throw Error(Failure::unreadable, "bad-baseline",
                fmt::format("\"{}\" is not what `nir check` writes with --results or --json", path.string()));
  }
}

std::string finding_key(const Diagnostic& diagnostic) {
  // Only the first node with an unknown operator is named, and any change to the model may make that another.
  const bool is_about_operator = diagnostic.code == "unsupported-operator";
  Document key{to_string(diagnostic.severity), diagnostic.code, is_about_operator ? "" : diagnostic.node,
               diagnostic.op};
  for (const auto [position, part] : diagnostic.message | std::views::split('"') | std::views::enumerate) {
    // It may be the model's own path.
    if (position % 2 == 1) key.push_back(std::filesystem::path(std::string_view(part)).lexically_normal().native());
  }
  return checking::dump(key);
}

Baseline::Baseline(std::span<const CheckResult> results) {
  for (const CheckResult& result : results) {
    std::map<std::string, std::size_t>& counts = counts_[path_key(result.path)];
    counts.clear();
    for (const Diagnostic& diagnostic : result.diagnostics) ++counts[finding_key(diagnostic)];
  }
}

bool Baseline::has(const CheckResult& model) const { return counts_.contains(path_key(model.path)); }

std::vector<bool> Baseline::are_new(const CheckResult& model) const {
  std::map<std::string, std::size_t> left;
  if (const auto found = counts_.find(path_key(model.path)); found != counts_.end()) left = found->second;
  std::vector<bool> answers;
  for (const Diagnostic& diagnostic : model.diagnostics) {
    std::size_t& count = left[finding_key(diagnostic)];
    answers.push_back(count == 0);
    if (count > 0) --count;
  }
  return answers;
}

std::vector<bool> Gate::failing(const CheckResult& model) const {
  std::vector<bool> answers = baseline ? baseline->are_new(model) : std::vector(model.diagnostics.size(), true);
  for (std::size_t position = 0; position < answers.size(); ++position) {
    const Diagnostic& diagnostic = model.diagnostics[position];
    const bool is_beyond_nir = model.status == Status::unsupported && checking::says_unsupported(diagnostic);
    const bool is_grave =
        diagnostic.severity == Severity::error || (strict && diagnostic.severity == Severity::warning);
    answers[position] = answers[position] && (is_beyond_nir ? !allow_unsupported : is_grave);
  }
  return answers;
}

bool Gate::fails(const CheckResult& model) const {
  if (std::ranges::contains(failing(model), true)) return true;
  if (model.status == Status::ok || (model.status == Status::unsupported && allow_unsupported)) return false;
  // A status that no diagnostic accounts for must not pass unseen.
  const Gate plain;
  return !baseline || !std::ranges::contains(plain.failing(model), true);
}

}  // namespace nir
