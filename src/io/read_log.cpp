#include "src/io/read_log.hpp"

#include <tuple>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

namespace nir::io {
namespace {

namespace fs = std::filesystem;

ReadLog*& newest_log() {
  static constinit thread_local ReadLog* log = nullptr;
  return log;
}

std::pair<dev_t, ino_t> identity_of(const struct stat& status) { return {status.st_dev, status.st_ino}; }

auto version_of(const struct stat& status) {
  return std::tuple(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

ReadLog::ReadLog(Listener listener) : listener_(std::move(listener)), hidden_(std::exchange(newest_log(), this)) {}

ReadLog::~ReadLog() { newest_log() = hidden_; }

ReadLog* ReadLog::current() { return newest_log(); }

void ReadLog::announce(const fs::path& path) {
  if (const ReadLog* log = current(); log && log->listener_) log->listener_(path);
}

void ReadLog::record(const fs::path& path, const struct stat& status, bool is_mapped) {
  ReadLog* log = current();
  if (!log || !S_ISREG(status.st_mode)) return;
  const std::scoped_lock lock(log->mutex_);
  log->files_.try_emplace(identity_of(status), path, status).first->second.is_mapped |= is_mapped;
}

bool ReadLog::has_read(const fs::path& path) const {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  const std::scoped_lock lock(mutex_);
  const auto file = files_.find(identity_of(status));
  return file != files_.end() && file->second.is_protected;
}

void ReadLog::allow_replacing(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  const std::scoped_lock lock(mutex_);
  if (const auto file = files_.find(identity_of(status)); file != files_.end()) file->second.is_protected = false;
}

void ReadLog::require_unchanged() const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, file] : files_) {
    // A file that was removed, or replaced by another, is still there for its mapping.
    struct stat now{};
    if (!file.is_mapped || stat(file.path.c_str(), &now) != 0 || identity_of(now) != identity) continue;
    if (version_of(now) != version_of(file.status)) {
      throw Error(Failure::unreadable, "file-changed",
                  fmt::format("\"{}\" was {} while it was being read", file.path.string(),
                              now.st_size < file.status.st_size ? "cut short" : "written to"));
    }
  }
}

}  // namespace nir::io
