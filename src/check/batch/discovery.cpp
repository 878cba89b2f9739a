// With the system's own calls, which are quicker than std::filesystem: the workers wait for the list.
#include <algorithm>
#include <cerrno>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <dirent.h>
#include <fmt/format.h>
#include <nir/zoo.hpp>
#include <sys/stat.h>

#include "src/check/file_names.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

// The same under every path that leads to a folder.
using FolderId = std::pair<dev_t, ino_t>;

class Search {
 public:
  void add(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      const std::string cause = std::generic_category().message(errno);
      throw Error(Failure::unreadable, "cannot-read", fmt::format("cannot read \"{}\": {}", path.string(), cause));
    }
    if (S_ISDIR(status.st_mode)) {
      folders_.push_back(path);
    } else {
      stat((path.parent_path() / ".").c_str(), &status);
      add_file({status.st_dev, status.st_ino}, path.filename().native(), path);
    }
  }

  std::vector<fs::path> finish() {
    // Links come last, so that a folder goes by its real path where it has one.
    while (!folders_.empty() || !linked_folders_.empty()) {
      if (folders_.empty()) folders_.push_back(std::move(linked_folders_.extract(linked_folders_.begin()).value()));
      if (!list(folders_.front())) files_.push_back(folders_.front());
      folders_.pop_front();
    }
    std::ranges::sort(files_);
    return {files_.begin(), files_.end()};
  }

 private:
  void add_file(const FolderId& folder, std::string_view name, std::string path) {
    if (seen_files_.emplace(folder, name).second) files_.push_back(std::move(path));
  }

  // Returns whether it could.
  bool list(const std::string& folder) {
    const std::unique_ptr<DIR, decltype([](DIR* open) { closedir(open); })> stream(opendir(folder.c_str()));
    struct stat status{};
    if (!stream || fstat(dirfd(stream.get()), &status) != 0) return false;
    const FolderId id{status.st_dev, status.st_ino};
    if (!seen_folders_.insert(id).second) return true;
    const std::string prefix = folder.ends_with('/') ? folder : folder + '/';
    for (errno = 0; const dirent* entry = readdir(stream.get()); errno = 0) consider(id, prefix, *entry);
    return errno == 0;
  }

  void consider(const FolderId& folder, const std::string& prefix, const dirent& entry) {
    const std::string_view name = entry.d_name;
    if (name == "." || name == ".." || checking::is_resource_fork(name) || checking::is_test_data_set(name)) return;
    std::string path = prefix + entry.d_name;
    unsigned type = entry.d_type;
    if (type == DT_LNK || type == DT_UNKNOWN) {
      // A dangling link passes for a file, which is then found unreadable.
      struct stat status{};
      type = stat(path.c_str(), &status) == 0 ? IFTODT(status.st_mode) : unsigned{DT_REG};
    }
    if (entry.d_type == DT_DIR) {
      folders_.push_back(std::move(path));
    } else if (type == DT_DIR) {
      linked_folders_.insert(std::move(path));
    } else if (type == DT_REG && checking::holds_models(name)) {
      add_file(folder, name, std::move(path));
    }
  }

  std::deque<std::string> folders_;
  std::set<std::string> linked_folders_;
  std::set<FolderId> seen_folders_;
  std::set<std::pair<FolderId, std::string>> seen_files_;
  std::vector<std::string> files_;
};

}  // namespace

std::vector<fs::path> find_models(std::span<const fs::path> paths) {
  Search search;
  for (const fs::path& path : paths) search.add(path);
  return search.finish();
}

}  // namespace nir
