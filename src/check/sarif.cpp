#include <algorithm>
#include <cctype>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <system_error>

#include <fmt/format.h>
#include <nir/gate.hpp>

#include "src/check/json.hpp"

namespace nir {
namespace checking {
namespace {

// GitHub refuses a run that has more.
constexpr std::size_t most_sarif_results = 25'000;

// Braces would be placeholders, brackets could make a link, and a message may hold no HTML.
std::string sarif_text(std::string_view text) {
  const std::string shown = printable(text);
  const bool may_link = shown.contains("](");
  std::string escaped;
  for (std::size_t position = 0; position < shown.size(); ++position) {
    const char character = shown[position];
    if (character == '{' || character == '}') escaped += character;
    if (character == '\\' || (may_link && (character == '[' || character == ']'))) escaped += '\\';
    const bool opens_tag = character == '<' && position + 1 < shown.size() && shown[position + 1] != ' ';
    escaped += opens_tag ? R"(\\x3c)" : std::string_view(&character, 1);
  }
  return escaped;
}

Document sarif_message(std::string_view text) { return {{"text", sarif_text(text)}}; }

std::string percent_encoded(std::string_view path) {
  std::string encoded;
  for (const char character : path) {
    const auto byte = static_cast<unsigned char>(character);
    const bool is_plain = (byte < 0x80 && std::isalnum(byte) != 0) || std::string_view("/-._~").contains(character);
    encoded += is_plain ? std::string(1, character) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

// A file as a repository has it: the bundle for a model in one, without links, and relative to the working folder.
struct Artifact {
  Document location;
  std::string member;

  explicit Artifact(const std::filesystem::path& model) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    fs::path file = model;
    for (fs::path above = model.parent_path(); above.has_relative_path(); above = above.parent_path()) {
      if (!fs::is_regular_file(above, ignored)) continue;
      file = above;
      member = model.lexically_relative(above);
    }
    const fs::path resolved = fs::weakly_canonical(fs::absolute(file, ignored), ignored);
    const fs::path inside = resolved.lexically_relative(fs::current_path(ignored));
    if (resolved.empty()) {
      location = {{"uri", percent_encoded(file.native())}};
    } else if (inside.empty() || *inside.begin() == "..") {
      location = {{"uri", "file://" + percent_encoded(resolved.native())}};
    } else {
      location = {{"uri", percent_encoded(inside.native())}, {"uriBaseId", "%SRCROOT%"}};
    }
  }
};

// FNV-1a, which is the same on every machine and in every version.
std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char character : text) hash = (hash ^ static_cast<unsigned char>(character)) * 0x100000001b3;
  return hash;
}

// A model has no lines, but GitHub shows only a result that names one.
Document sarif_location(const Artifact& artifact, const Diagnostic& diagnostic) {
  const Document region{{"startLine", 1}, {"startColumn", 1}, {"endLine", 1}, {"endColumn", 1}};
  Document location{{"physicalLocation", {{"artifactLocation", artifact.location}, {"region", region}}}};
  if (!diagnostic.node.empty()) location["logicalLocations"].push_back({{"name", printable(diagnostic.node)}});
  return location;
}

void add_sarif_results(std::vector<Document>& results, const CheckResult& model, const Gate& gate) {
  const Artifact artifact(model.path);
  const std::vector<bool> failing = gate.failing(model);
  const std::vector<bool> are_new = gate.baseline ? gate.baseline->are_new(model) : std::vector<bool>();
  std::map<std::uint64_t, int> occurrences;
  for (std::size_t position = 0; position < model.diagnostics.size(); ++position) {
    const Diagnostic& diagnostic = model.diagnostics[position];
    if (diagnostic.severity == Severity::note) continue;
    const std::uint64_t hash = stable_hash(artifact.member + finding_key(diagnostic));
    const std::string within = artifact.member.empty() ? "" : artifact.member + ": ";
    Document& result = results.emplace_back();
    result["ruleId"] = diagnostic.code.empty() ? "fault" : diagnostic.code;
    result["level"] = failing[position] ? "error" : "warning";
    result["message"] = sarif_message(within + to_string(diagnostic));
    result["locations"].push_back(sarif_location(artifact, diagnostic));
    result["partialFingerprints"]["primaryLocationLineHash"] = fmt::format("{:016x}:{}", hash, ++occurrences[hash]);
    if (gate.baseline) result["baselineState"] = are_new[position] ? "new" : "unchanged";
  }
}

Document sarif_rule(const std::string& code) {
  std::string words = code;
  std::ranges::replace(words, '-', ' ');
  return {{"id", code},
          {"shortDescription", sarif_message(words)},
          {"fullDescription", sarif_message(fmt::format("nir check reports {} in a model.", code))},
          {"help", sarif_message(fmt::format("nir's manual explains {} in docs/reference/diagnostics.md.", code))}};
}

Document sarif_invocation(std::size_t unfinished, std::size_t left_out) {
  Document invocation{{"executionSuccessful", unfinished == 0}};
  const auto notify = [&](std::string_view level, const std::string& text) {
    invocation["toolExecutionNotifications"].push_back({{"level", level}, {"message", sarif_message(text)}});
  };
  if (unfinished > 0) notify("error", fmt::format("The run was interrupted. Files left to check: {}.", unfinished));
  if (left_out > 0) notify("warning", fmt::format("There are too many results. Left out: {}.", left_out));
  return invocation;
}

}  // namespace
}  // namespace checking

std::string to_sarif(std::span<const CheckResult> models, const Gate& gate, std::span<const std::string> unfinished) {
  using checking::Document;
  std::vector<Document> results;
  for (const CheckResult& model : models) checking::add_sarif_results(results, model, gate);
  const std::size_t left_out = results.size() - std::min(results.size(), checking::most_sarif_results);
  if (left_out > 0) {
    std::ranges::stable_partition(results, [](const Document& result) { return result.at("level") == "error"; });
    results.resize(checking::most_sarif_results);
  }
  std::vector<std::string> codes;
  Document rules = Document::array();
  for (Document& result : results) {
    const std::string code = result.at("ruleId");
    result["ruleIndex"] = std::ranges::find(codes, code) - codes.begin();
    if (std::ranges::contains(codes, code)) continue;
    codes.push_back(code);
    rules.push_back(checking::sarif_rule(code));
  }
  Document run;
  run["tool"]["driver"] = {{"name", "nir"}, {"semanticVersion", NIR_VERSION}, {"rules", std::move(rules)}};
  run["originalUriBaseIds"]["%SRCROOT%"]["description"]["text"] = "The folder in which nir ran.";
  run["invocations"].push_back(checking::sarif_invocation(unfinished.size(), left_out));
  run["columnKind"] = "unicodeCodePoints";
  run["results"] = std::move(results);
  Document log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  log["runs"].push_back(std::move(run));
  return checking::dump(log) + '\n';
}

}  // namespace nir
