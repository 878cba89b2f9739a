#include <algorithm>
#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nir/zoo.hpp>

#include "src/check/json.hpp"
#include "src/io/file.hpp"
#include "src/io/stamp.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

// JSON cannot hold every name as it is.
std::string key_of(const fs::path& file) { return printable(file.native()); }

std::string options_text(const CheckOptions& options) {
  return fmt::format("{}{}", options.replay ? "replay" : "no replay",
                     options.run ? fmt::format(", run with seed {}", options.seed) : "");
}

Error cannot_resume(const fs::path& path, std::string_view cause) {
  return {Failure::usage, "cannot-resume", fmt::format("cannot resume from \"{}\": {}", path.string(), cause)};
}

Error cannot_write(const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return {Failure::unreadable, "cannot-write", fmt::format("cannot write \"{}\": {}", path.string(), cause)};
}

// By file. A last line that was cut short is left out.
std::map<std::string, std::vector<checking::Record>> read_records(const fs::path& path) {
  std::map<std::string, std::vector<checking::Record>> records;
  const io::Bytes bytes = io::read_file(path);
  std::string_view rest = bytes.text();
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const bool is_unfinished = line.size() == rest.size();
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (std::optional<checking::Record> record = checking::parse_record(line)) {
      std::vector<checking::Record>& group = records[record->origin.file];
      group.push_back(std::move(*record));
    } else if (!is_unfinished || !checking::record_start.starts_with(line.substr(0, checking::record_start.size()))) {
      throw cannot_resume(path, fmt::format("line {} is no result of this version of nir", number));
    }
  }
  return records;
}

}  // namespace

ResultsFile::ResultsFile(std::span<const fs::path> files, const ZooOptions& options)
    : path_(options.results),
      options_(options_text(options.check)),
      limits_(fmt::format("timeout {}, memory {}", options.timeout, options.memory)) {
  // Stamped before they are checked, so that a file that changes meanwhile is checked again.
  for (const fs::path& file : files) stamps_.emplace(key_of(file), io::stamp_of(file));
  std::error_code missing;
  io::write_file(path_, options.resume && fs::is_regular_file(path_, missing) ? read_earlier() : "");
  std::FILE* stream = std::fopen(path_.c_str(), "ae");
  if (stream == nullptr) throw cannot_write(path_);
  stream_.reset(stream, [](std::FILE* open) { static_cast<void>(std::fclose(open)); });
}

std::string ResultsFile::read_earlier() {
  std::string lines;
  for (auto& [file, records] : read_records(path_)) {
    const auto stamp = stamps_.find(file);
    const std::size_t found = records.size();
    const auto still_holds = [&](const checking::Record& record) {
      const checking::Origin& origin = record.origin;
      if (origin.options != options_) {
        throw cannot_resume(path_, fmt::format(R"(its options were "{}", not "{}")", origin.options, options_));
      }
      if (origin.models != found) return false;
      const bool was_stopped = record.result.status == Status::timeout || record.result.status == Status::crashed;
      return stamp == stamps_.end() || (origin.stamp == stamp->second && (!was_stopped || origin.limits == limits_));
    };
    if (!std::ranges::all_of(records, still_holds)) continue;
    for (checking::Record& record : records) {
      lines += checking::record_line(record.result, record.origin);
      earlier_[file].push_back(std::move(record.result));
    }
  }
  return lines;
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
  const checking::Origin origin{stamp->first, stamp->second, results.size(), options_, limits_};
  std::string lines;
  for (const CheckResult& result : results) lines += checking::record_line(result, origin);
  if (std::fputs(lines.c_str(), stream_.get()) == EOF || std::fflush(stream_.get()) != 0) throw cannot_write(path_);
}

}  // namespace nir
