#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nir/zoo.hpp>
#include <sys/stat.h>

#include "src/check/file_names.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

// The same under every path that leads to a folder.
using FolderId = std::pair<dev_t, ino_t>;

FolderId id_of(const fs::path& folder) {
  struct stat status{};
  stat(folder.empty() ? "." : folder.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

class Search {
 public:
  void add(const fs::path& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (!fs::exists(status)) {
      throw Error(Failure::unreadable, "cannot-read",
                  fmt::format("cannot read \"{}\": {}", path.string(), error.message()));
    }
    if (fs::is_directory(status)) {
      folders_.push_back(path);
    } else {
      add_file(id_of(path.parent_path()), path);
    }
  }

  std::vector<fs::path> finish() {
    // Links come last, so that a folder goes by its real path where it has one.
    while (!folders_.empty() || !linked_folders_.empty()) {
      if (folders_.empty()) folders_.push_back(std::move(linked_folders_.extract(linked_folders_.begin()).value()));
      list(folders_.front());
      folders_.pop_front();
    }
    std::ranges::sort(files_);
    return {files_.begin(), files_.end()};
  }

 private:
  void add_file(const FolderId& folder, const fs::path& path) {
    if (seen_files_.emplace(folder, path.filename().native()).second) files_.push_back(path.native());
  }

  void list(const fs::path& folder) {
    const FolderId id = id_of(folder);
    if (!seen_folders_.insert(id).second) return;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
      consider(id, *entry);
    }
    if (error) files_.push_back(folder.native());
  }

  void consider(const FolderId& folder, const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    if (checking::is_resource_fork(name) || checking::is_test_data_set(name)) return;
    std::error_code dangling;  // Such a link is checked, and found unreadable.
    if (!entry.is_directory(dangling)) {
      if (has_model_name(entry.path()) && !entry.is_other(dangling)) add_file(folder, entry.path());
    } else if (entry.is_symlink(dangling)) {
      linked_folders_.insert(entry.path());
    } else {
      folders_.push_back(entry.path());
    }
  }

  std::deque<fs::path> folders_;
  std::set<fs::path> linked_folders_;
  std::set<FolderId> seen_folders_;
  std::set<std::pair<FolderId, std::string>> seen_files_;
  std::vector<std::string> files_;
};

}  // namespace

bool has_model_name(const fs::path& path) {
  const std::string& name = path.native();
  return checking::is_binary_model(name) || checking::is_text_model(name) || checking::is_bundle(name);
}

std::vector<fs::path> find_models(std::span<const fs::path> paths) {
  Search search;
  for (const fs::path& path : paths) search.add(path);
  return search.finish();
}

}  // namespace nir
