#include "src/check/batch/journal.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <ranges>
#include <set>
#include <system_error>
#include <thread>

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "src/io/file.hpp"
#include "src/io/write.hpp"

namespace nir::checking {
namespace {

namespace fs = std::filesystem;

constexpr int journal_version = 1;

Error cannot_resume(const fs::path& path, std::string_view cause) {
  return {Failure::usage, "cannot-resume", fmt::format("cannot resume from \"{}\": {}", path.string(), cause)};
}

// A carriage return shows that an editor wrote it, and that it may be many results.
bool may_be_cut_short(std::string_view line) {
  constexpr std::string_view start = R"({"version":)";
  return start.starts_with(line.substr(0, start.size())) && !line.contains('\r');
}

// Inflated, and as it is stored. A file that a log has seen read could not be replaced.
std::pair<Buffer, Buffer> read_unlogged(const fs::path& path) {
  const io::ReadLog aside;
  return {io::read_file(path), io::read_raw_file(path)};
}

// A pipe or a device may be shared. Some network file systems have no locks, and then nothing can be done.
bool try_to_lock(int descriptor, const fs::path& path) {
  struct stat opened{};
  if (fstat(descriptor, &opened) != 0 || !S_ISREG(opened.st_mode)) return true;
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) return errno != EWOULDBLOCK;
  // The run that had it may have put another file in its place.
  struct stat named{};
  return stat(path.c_str(), &named) == 0 && named.st_ino == opened.st_ino;
}

}  // namespace

Journal::Journal(fs::path path, bool resume, std::string_view options, const Reader& reader)
    : path_(std::move(path)), options_(printable(options)), is_failure_(reader.is_failure) {
  while (true) {
    open_and_lock();
    if (std::error_code missing; !fs::is_regular_file(path_, missing) || fs::is_empty(path_, missing)) return;
    if (!resume) {
      throw Error(Failure::usage, "results-exist",
                  fmt::format("\"{}\" is not empty: resume from it, or remove it to start anew", path_.string()));
    }
    const auto [text, stored] = read_unlogged(path_);
    read_entries(text.text(), reader);
    if (contents() == stored.text()) return;
    io::write_file(path_, contents());
    entries_.clear();
  }
}

Journal::~Journal() {
  try {
    const auto is_failure = [this](std::string_view lines) {
      return is_failure_(Document::parse(lines.substr(0, lines.find('\n'))));
    };
    std::set<std::string> tried;
    std::set<std::string> renewed;
    for (const Entry& entry : entries_) {
      if (!entry.holds) continue;
      tried.insert(entry.key);
      if (!is_failure(entry.lines)) renewed.insert(entry.key);
    }
    const auto is_replaced = [&](const Entry& entry) {
      return !entry.holds && tried.contains(entry.key) && (renewed.contains(entry.key) || is_failure(entry.lines));
    };
    if (std::erase_if(entries_, is_replaced) > 0) {
      io::write_file(path_, contents());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run passes over those entries too.
  }
}

// The workers of a run that was killed keep its lock for the moment that they take to follow it.
void Journal::open_and_lock() {
  constexpr int attempts = 20;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    stream_.reset(std::fopen(path_.c_str(), "ae"));
    if (!stream_ || std::setvbuf(stream_.get(), nullptr, _IONBF, 0) != 0) io::fail_to("write", path_);
    if (try_to_lock(fileno(stream_.get()), path_)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  }
  throw Error(
      Failure::usage, "results-in-use",
      fmt::format("\"{}\" is in use by another run: wait for it, or give this one a file of its own", path_.string()));
}

void Journal::read_entries(std::string_view text, const Reader& reader) {
  Entry entry;
  std::vector<Document> results;
  for (const auto& [index, part] : text | std::views::split('\n') | std::views::enumerate) {
    const std::string_view line(part);
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    const Document result = Document::parse(line, nullptr, /*allow_exceptions=*/false);
    if (result.is_discarded() && part.end() == text.end() && may_be_cut_short(line)) break;
    const std::string foreign = fmt::format("line {} is no result of this command and version of nir", index + 1);
    try {
      if (result.at("version") != journal_version) throw cannot_resume(path_, foreign);
      const auto [key, size] = reader.identify(result);
      // Another build may describe the same options in other words, and its results are made anew anyway.
      const bool is_ours = result.at("origin").value("build", "") == build_id();
      if (const std::string options = result.at("origin").at("options"); is_ours && options != options_) {
        throw cannot_resume(path_, fmt::format(R"(its options were "{}", not "{}")", options, options_));
      }
      if (key != entry.key) {
        entry = {.key = key, .holds = true};
        results.clear();
      }
      entry.lines.append(line).push_back('\n');
      entry.holds = entry.holds && is_ours;
      results.push_back(result);
      if (results.size() < size) continue;
      entry.holds = entry.holds && reader.take(*this, key, results);
      entries_.push_back(std::exchange(entry, {}));
    } catch (const Document::exception&) {
      throw cannot_resume(path_, foreign);
    }
  }
}

std::string Journal::contents() const {
  return {std::from_range, entries_ | std::views::transform(&Entry::lines) | std::views::join};
}

std::optional<Sources> Journal::confirm(const Document& line, std::span<const Stamp> required, const fs::path& folder) {
  std::optional<Sources> sources = stamps_.confirm(line.at("origin").at("sources"), folder);
  const auto is_among_them = [&](const Stamp& stamp) {
    return std::ranges::contains(sources->stamps, stamp.path, &Stamp::path);
  };
  return sources && std::ranges::all_of(required, is_among_them) ? sources : std::nullopt;
}

std::string Journal::line(const Document& result, Document origin, Sources sources, std::span<const Stamp> required,
                          const fs::path& folder) {
  for (const Stamp& stamp : required) {
    if (!std::ranges::contains(sources.stamps, stamp.path, &Stamp::path)) sources.stamps.push_back(stamp);
  }
  Document whole{{"version", journal_version}};
  whole.update(result);
  origin.update({{"options", options_}, {"build", build_id()}, {"sources", stamps_.describe(sources.stamps, folder)}});
  whole["origin"] = std::move(origin);
  return dump(whole) + '\n';
}

void Journal::append(const std::string& key, std::string lines) {
  if (std::fwrite(lines.data(), 1, lines.size(), stream_.get()) != lines.size()) io::fail_to("write", path_);
  entries_.push_back({.key = key, .lines = std::move(lines), .holds = true});
}

}  // namespace nir::checking
