#include "src/check/batch/journal.hpp"

#include <cerrno>
#include <ranges>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <sys/stat.h>

#include "src/io/file.hpp"

namespace nir::checking {
namespace {

namespace fs = std::filesystem;

constexpr int journal_version = 1;

Error cannot_resume(const fs::path& path, std::string_view cause) {
  return {Failure::usage, "cannot-resume", fmt::format("cannot resume from \"{}\": {}", path.string(), cause)};
}

Error cannot_write(const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return {Failure::unreadable, "cannot-write", fmt::format("cannot write \"{}\": {}", path.string(), cause)};
}

// A carriage return shows that an editor wrote it, and that it may be many results.
bool may_be_cut_short(std::string_view line) {
  constexpr std::string_view start = R"({"version":)";
  return start.starts_with(line.substr(0, start.size())) && !line.contains('\r');
}

}  // namespace

std::string stamp_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "missing";
  return fmt::format("{} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

Journal::Journal(fs::path path, bool resume, std::string_view options, const Reader& reader)
    : path_(std::move(path)), options_(printable(options)) {
  if (std::error_code missing; fs::is_regular_file(path_, missing) && !fs::is_empty(path_, missing)) {
    if (!resume) {
      throw Error(Failure::usage, "results-exist",
                  fmt::format("\"{}\" is not empty: resume from it, or remove it to start anew", path_.string()));
    }
    const std::string staying = lines_that_stay(io::read_file(path_).text(), reader);
    // Replacing the file would cut off another run that appends to it.
    if (staying != io::read_raw_file(path_).text()) io::write_file(path_, staying);
  }
  stream_.reset(std::fopen(path_.c_str(), "ae"));
  if (!stream_ || std::setvbuf(stream_.get(), nullptr, _IONBF, 0) != 0) throw cannot_write(path_);
}

std::string Journal::lines_that_stay(std::string_view text, const Reader& reader) const {
  std::vector<std::string_view> lines;
  for (const auto& [index, part] : text | std::views::split('\n') | std::views::enumerate) {
    const std::string_view line(part);
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    const Document result = Document::parse(line, nullptr, /*allow_exceptions=*/false);
    if (result.is_discarded() && part.end() == text.end() && may_be_cut_short(line)) break;
    const std::string foreign = fmt::format("line {} is no result of this command and version of nir", index + 1);
    try {
      if (result.at("version") != journal_version) throw cannot_resume(path_, foreign);
      reader.take(result);
      if (const std::string options = result.at("origin").at("options"); options != options_) {
        throw cannot_resume(path_, fmt::format(R"(its options were "{}", not "{}")", options, options_));
      }
    } catch (const Document::exception&) {
      throw cannot_resume(path_, foreign);
    }
    lines.push_back(line);
  }
  std::string staying;
  for (std::size_t position = 0; position < lines.size(); ++position) {
    if (!reader.is_stale(position)) staying.append(lines[position]).push_back('\n');
  }
  return staying;
}

std::string Journal::line(const Document& result, Document origin) const {
  Document whole{{"version", journal_version}};
  whole.update(result);
  origin["options"] = options_;
  whole["origin"] = std::move(origin);
  return dump(whole) + '\n';
}

void Journal::append(std::string_view lines) {
  if (std::fwrite(lines.data(), 1, lines.size(), stream_.get()) != lines.size()) throw cannot_write(path_);
}

}  // namespace nir::checking
