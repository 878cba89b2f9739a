#include "src/io/write.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <optional>
#include <random>
#include <string>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include "src/io/read_log.hpp"
#include "src/io/stream.hpp"

namespace nir::io {
namespace {

namespace fs = std::filesystem;

bool was_read(const fs::path& path) { return ReadLog::current() != nullptr && ReadLog::current()->has_read(path); }

void require_sources_unchanged() {
  if (const ReadLog* log = ReadLog::current()) log->require_unchanged();
}

// Of the file that is there, if any. Throws unless it may be replaced.
std::optional<struct stat> status_before(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT) return std::nullopt;
    fail_to("write", path);
  }
  if (was_read(path)) {
    throw Error(Failure::usage, "usage",
                fmt::format("the output would replace \"{}\", which this command reads", path.string()));
  }
  errno = EISDIR;
  if (S_ISDIR(status.st_mode) || access(path.c_str(), W_OK) != 0) fail_to("write", path);
  return status;
}

// A file without a name is reached as /dev/fd/N.
bool is_written_directly(const std::optional<struct stat>& before) {
  return before && (!S_ISREG(before->st_mode) || before->st_nlink == 0);
}

void write_all(const Stream& stream, const NewFile& file) {
  const auto require = [&](bool done) {
    if (done) return;
    if (errno == EFAULT) require_sources_unchanged();
    fail_to("write", file.path);
  };
  const auto write = [&](std::span<const std::byte> bytes) {
    require(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream.get()) == 1);
  };
  require(stream != nullptr);
  for (const Buffer& piece : file.pieces) write(piece.data);
  if (file.stream) file.stream([&](std::string_view piece) { write(std::as_bytes(std::span(piece))); });
  require(std::fflush(stream.get()) == 0);
}

// Files that wait beside their targets to be renamed, which no reader can see half done. While any has a name, the
// signals that ask a program to end are held back.
class Replacements {
 public:
  Replacements() { pthread_sigmask(SIG_BLOCK, nullptr, &usual_signals_); }
  Replacements(const Replacements&) = delete;
  Replacements& operator=(const Replacements&) = delete;

  ~Replacements() {
    for (const Waiting& file : waiting_) unlink(file.temporary.c_str());
    pthread_sigmask(SIG_SETMASK, &usual_signals_, nullptr);
  }

  // Where the file system allows, it has no name until it is whole, so that not even SIGKILL leaves a part behind.
  void add(const NewFile& file, const std::optional<struct stat>& before) {
    const fs::path target = target_of(file.path);
    const int unnamed = access("/proc/self/fd", F_OK) == 0
                            ? open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                            : -1;
    const Stream stream(unnamed >= 0 ? fdopen(unnamed, "wb") : std::fopen(new_name(target).c_str(), "wbxe"));
    if (!stream || (before && fchmod(fileno(stream.get()), before->st_mode & ALLPERMS) != 0)) {
      fail_to("write", file.path);
    }
    write_all(stream, file);
    if ((!file.pieces.empty() || file.stream) && fsync(fileno(stream.get())) != 0) fail_to("write", file.path);
    if (unnamed < 0) return;
    const std::string source = fmt::format("/proc/self/fd/{}", unnamed);
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, new_name(target).c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_to("write", file.path);
    }
  }

  void commit() {
    for (const Waiting& file : waiting_) {
      if (std::rename(file.temporary.c_str(), file.target.c_str()) != 0) fail_to("write", file.target);
    }
    waiting_.clear();
  }

 private:
  struct Waiting {
    fs::path temporary;
    fs::path target;
  };

  const fs::path& new_name(const fs::path& target) {
    sigset_t requests;
    sigemptyset(&requests);
    for (const int request : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&requests, request);
    pthread_sigmask(SIG_BLOCK, &requests, nullptr);
    const std::string name = fmt::format(".nir-{}-{:08x}.tmp", getpid(), std::random_device()());
    return waiting_.emplace_back(target.parent_path() / name, target).temporary;
  }

  sigset_t usual_signals_{};
  std::vector<Waiting> waiting_;
};

}  // namespace

void write_file(const fs::path& path, std::string_view contents) {
  write_files(std::array{NewFile{.path = path, .pieces = {{.data = std::as_bytes(std::span(contents))}}}});
}

void write_files(std::span<const NewFile> files, std::span<const fs::path> outdated) {
  require_sources_unchanged();
  Replacements replacements;
  for (const NewFile& file : files) {
    if (const std::optional<struct stat> before = status_before(file.path); is_written_directly(before)) {
      write_all(Stream(std::fopen(file.path.c_str(), "wb")), file);
    } else {
      replacements.add(file, before);
    }
  }
  require_sources_unchanged();
  replacements.commit();
  for (const fs::path& path : outdated) {
    if (!was_read(path) && unlink(path.c_str()) != 0 && errno != ENOENT) fail_to("write", path);
  }
}

void require_writable(const fs::path& path) {
  if (const std::optional<struct stat> before = status_before(path); !is_written_directly(before)) {
    Replacements().add({.path = path}, before);
  }
}

fs::path target_of(const fs::path& path) {
  constexpr int most_links_in_a_row = 40;
  std::error_code error;  // Whatever stands in the way shows when the file is opened.
  fs::path target = fs::absolute(path, error);
  for (int links = 0; links < most_links_in_a_row && fs::is_symlink(target, error); ++links) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  const fs::path folder = fs::canonical(target.parent_path(), error);
  return error ? target : folder / target.filename();
}

}  // namespace nir::io
