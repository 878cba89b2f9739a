#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <nir/zoo.hpp>

#include "src/check/batch/journal.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

// JSON cannot hold every name as it is.
std::string key_of(const fs::path& file) { return printable(file.native()); }

std::string options_text(const CheckOptions& options) {
  return fmt::format("{}{}", options.replay ? "replay" : "no replay",
                     options.run ? fmt::format(", run with seed {}", options.seed) : "");
}

}  // namespace

ResultsFile::ResultsFile(std::span<const fs::path> files, const ZooOptions& options)
    : limits_(fmt::format("timeout {}, memory {}", options.timeout, options.memory)) {
  // Stamped before they are checked, so that a file that changes meanwhile is checked again.
  for (const fs::path& file : files) stamps_.emplace(key_of(file), checking::stamp_of(file));

  // For each line: its file, and how many results that should have.
  std::vector<std::pair<std::string, std::size_t>> lines;
  std::set<std::string> outdated;
  const auto take = [&](const checking::Document& line) {
    const checking::Document& origin = line.at("origin");
    const std::string& file =
        lines.emplace_back(checking::text_of(origin.at("file")), origin.at("models").get<std::size_t>()).first;
    const CheckResult& result = earlier_[file].emplace_back(checking::check_result_of(line));
    const auto stamp = stamps_.find(file);
    if (stamp == stamps_.end()) return;
    if (origin.at("stamp") != stamp->second || (result.was_stopped() && origin.at("limits") != limits_)) {
      outdated.insert(file);
    }
  };
  const auto is_stale = [&](std::size_t line) {
    const auto& [file, models] = lines[line];
    if (earlier_.at(file).size() != models) outdated.insert(file);
    return outdated.contains(file);
  };
  journal_ = std::make_shared<checking::Journal>(options.results, options.resume, options_text(options.check),
                                                 checking::Journal::Reader{take, is_stale});
  for (const std::string& file : outdated) earlier_.erase(file);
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
  const checking::Document origin{
      {"file", stamp->first}, {"stamp", stamp->second}, {"models", results.size()}, {"limits", limits_}};
  std::string lines;
  for (const CheckResult& result : results) lines += journal_->line(checking::document_of(result), origin);
  journal_->append(lines);
}

}  // namespace nir
