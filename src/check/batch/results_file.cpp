#include <utility>

#include <fmt/format.h>
#include <nir/zoo.hpp>

#include "src/check/batch/journal.hpp"
#include "src/check/shape_rules.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

// JSON cannot hold every name as it is.
std::string key_of(const fs::path& file) { return printable(file.native()); }

std::string options_text(const CheckOptions& options) {
  std::string text = fmt::format("{}{}", options.replay ? "replay" : "no replay",
                                 options.run ? fmt::format(", run with seed {}", options.seed) : "");
  for (const ShapeRule& rule : options.shapes) {
    text += fmt::format(", {} for {}", checking::choices_text(rule.shapes),
                        rule.models.empty() ? "all" : "'" + rule.models + "'");
  }
  return text;
}

}  // namespace

ResultsFile::ResultsFile(std::span<const fs::path> files, const ZooOptions& options)
    : limits_(fmt::format("timeout {}, memory {}", options.timeout, options.memory)) {
  // For results that come without their sources.
  for (const fs::path& file : files) stamps_.emplace(key_of(file), checking::stamp_of(file));

  const auto identify = [](const checking::Document& line) {
    const checking::Document& origin = line.at("origin");
    return std::pair(origin.at("file").get<std::string>(), origin.at("models").get<std::size_t>());
  };
  const auto take = [this](checking::Journal& journal, const std::string& file,
                           std::span<const checking::Document> lines) {
    const auto stamp = stamps_.find(file);
    if (stamp == stamps_.end()) return false;
    std::vector<CheckResult> results;
    for (const checking::Document& line : lines) {
      CheckResult& result = results.emplace_back(checking::check_result_of(line));
      const std::optional<Sources> sources = journal.confirm(line, {&stamp->second, 1});
      if (!sources || (result.was_stopped() && line.at("origin").at("limits") != limits_)) return false;
      result.sources = *sources;
    }
    earlier_[file] = std::move(results);
    return true;
  };
  const auto is_failure = [](const checking::Document& line) { return line.value("status", "") == "crashed"; };
  journal_ = std::make_shared<checking::Journal>(options.results, options.resume, options_text(options.check),
                                                 checking::Journal::Reader{identify, take, is_failure});
}

std::optional<std::vector<CheckResult>> ResultsFile::earlier(const fs::path& file) const {
  const auto found = earlier_.find(key_of(file));
  return found == earlier_.end() ? std::nullopt : std::optional(found->second);
}

void ResultsFile::append(const fs::path& file, std::span<const CheckResult> results) {
  const auto stamp = stamps_.find(key_of(file));
  if (stamp == stamps_.end()) {
    throw Error(Failure::usage, "usage", fmt::format("\"{}\" is no file of this run", file.string()));
  }
  const checking::Document origin{{"file", stamp->first}, {"models", results.size()}, {"limits", limits_}};
  std::string lines;
  for (const CheckResult& result : results) {
    lines += journal_->line(checking::document_of(result), origin, result.sources, {&stamp->second, 1});
  }
  if (!lines.empty()) journal_->append(stamp->first, std::move(lines));
}

}  // namespace nir
