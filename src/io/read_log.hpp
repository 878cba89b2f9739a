#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include <sys/stat.h>

namespace nir::io {

// While it lives, it learns of every file that its thread reads, however deep in a reader, so that no caller has to
// know which files a model refers to. A newer one hides an older one.
class ReadLog {
 public:
  using Listener = std::function<void(const std::filesystem::path&)>;

  // The listener hears of each path before it is opened, even if there is no such file.
  explicit ReadLog(Listener listener = {});
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog();

  // This thread's, or null.
  static ReadLog* current();

  // For readers: that this path is about to be opened, and what was found there. Without a log they do nothing.
  static void announce(const std::filesystem::path& path);
  static void record(const std::filesystem::path& path, const struct stat& status, bool is_mapped);

  // Under this name or another. Any thread may call these.
  bool has_read(const std::filesystem::path& path) const;
  // Lets a file that has been read be replaced all the same.
  void allow_replacing(const std::filesystem::path& path);
  // Throws `Error` if a file has been written to since it was mapped: what came of it may mix old and new contents.
  void require_unchanged() const;

 private:
  struct Entry {
    std::filesystem::path path;
    struct stat status;
    bool is_mapped = false;
    bool is_protected = true;
  };

  Listener listener_;
  ReadLog* hidden_;
  mutable std::mutex mutex_;
  std::map<std::pair<dev_t, ino_t>, Entry> files_;
};

}  // namespace nir::io
