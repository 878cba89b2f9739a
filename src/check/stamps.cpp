#include "src/check/stamps.hpp"

#include <algorithm>
#include <cerrno>
#include <expected>
#include <memory>
#include <string_view>
#include <system_error>

#include <dirent.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include "src/check/file_names.hpp"
#include "src/io/digest.hpp"

namespace nir::checking {
namespace {

namespace fs = std::filesystem;

using Names = std::vector<std::string>;

// With the system's own calls, since a folder of many models is listed for each.
std::expected<Names, std::error_code> test_data_in(const fs::path& folder) {
  const std::unique_ptr<DIR, decltype([](DIR* open) { closedir(open); })> stream(opendir(folder.c_str()));
  if (!stream) return std::unexpected(std::error_code(errno, std::generic_category()));
  const bool is_set = is_test_data_set(folder.filename().native());
  Names names;
  for (errno = 0; const dirent* entry = readdir(stream.get()); errno = 0) {
    const std::string_view name = entry->d_name;
    if (is_set ? name != "." && name != ".." : is_test_data_set(name) || name == "data.json") names.emplace_back(name);
  }
  if (errno != 0) return std::unexpected(std::error_code(errno, std::generic_category()));
  std::ranges::sort(names);
  return names;
}

Stamp stamp_of_folder(const fs::path& folder, const std::expected<Names, std::error_code>& names) {
  if (!names) return {.path = folder, .state = "a folder that cannot be listed"};
  return {.path = folder, .state = printable(fmt::format("a folder with [{}]", fmt::join(*names, " ")))};
}

// JSON has no text for a name that is not UTF-8.
Document path_document(std::string_view path) {
  return printable(path) == path ? Document(path) : Document(std::vector<unsigned char>(path.begin(), path.end()));
}

std::string path_of(const Document& path) {
  return path.is_string() ? path.get<std::string>()
                          : std::string(std::from_range, path.get<std::vector<unsigned char>>());
}

}  // namespace

Stamp stamp_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {.path = path, .state = "missing"};
  if (S_ISDIR(status.st_mode)) return stamp_of_folder(path, test_data_in(path));
  return {
      .path = path,
      .state = fmt::format("{} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
      .identity = fmt::format("inode {} at {}.{:09}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec)};
}

Stamping::Stamping(Listener listener)
    : listener_(std::move(listener)), log_([this](const fs::path& path) {
        if (seen_.insert(path).second) listener_(stamp_of(path));
      }) {}

std::vector<std::string> Stamping::list_test_data(const fs::path& folder) {
  const auto names = test_data_in(folder);
  if (seen_.insert(folder).second) listener_(names ? stamp_of_folder(folder, names) : stamp_of(folder));
  if (names || names.error() == std::errc::not_a_directory) return names.value_or(Names());
  throw Error(Failure::unreadable, "cannot-read",
              fmt::format("cannot list \"{}\": {}", folder.string(), names.error().message()));
}

Document StampBook::describe(std::span<const Stamp> stamps, const fs::path& folder) {
  const std::string prefix = folder / "";
  Document described = Document::array();
  for (const Stamp& stamp : stamps) {
    const std::string_view path =
        std::string_view(stamp.path).substr(stamp.path.starts_with(prefix) ? prefix.size() : 0);
    Document& entry = described.emplace_back(Document{{"path", path_document(path)}, {"state", stamp.state}});
    if (!stamp.identity.empty()) entry.update({{"identity", stamp.identity}, {"digest", digest(stamp)}});
  }
  return described;
}

std::optional<Sources> StampBook::confirm(const Document& described, const fs::path& folder) {
  Sources sources;
  for (const Document& entry : described) {
    const fs::path path = folder / path_of(entry.at("path"));
    const auto [present, is_new] = present_.try_emplace(path);
    if (is_new) present->second = stamp_of(path);
    const Stamp& now = sources.stamps.emplace_back(present->second);
    if (entry.at("state") != now.state) return std::nullopt;
    if (entry.value("identity", "") != now.identity && (digest(now).empty() || entry.at("digest") != digest(now))) {
      return std::nullopt;
    }
  }
  return sources;
}

const std::string& StampBook::digest(const Stamp& stamp) {
  const auto [known, is_new] = digests_.try_emplace({stamp.path, stamp.identity});
  if (is_new) {
    known->second = io::digest_of(stamp.path);
    if (stamp_of(stamp.path) != stamp) known->second.clear();
  }
  return known->second;
}

}  // namespace nir::checking
