#include "src/io/file.hpp"

#include <array>
#include <csignal>
#include <string>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <nir/diagnostic.hpp>
#include <sys/resource.h>
#include <unistd.h>

#include "src/io/gzip.hpp"
#include "src/io/read_log.hpp"
#include "src/io/write.hpp"
#include "tests/support/scratch.hpp"

namespace nir::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::HasSubstr;

/// What `printf hello | gzip -n` prints.
std::string gzipped_hello() {
  return "\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x07\0\x86\xa6\x10\x36\x05\0\0\0"s;
}

auto fails_with(const char* text) { return testing::ThrowsMessage<Error>(HasSubstr(text)); }

TEST(ReadFile, TellsGzipByContent) {
  const test::Scratch scratch;
  EXPECT_EQ(read_file(scratch.write("packed.onnx", gzipped_hello())).text(), "hello");
  EXPECT_EQ(read_file(scratch.write("plain.gz", "hello")).text(), "hello");
  EXPECT_EQ(read_raw_file(scratch.folder() / "packed.onnx").text(), gzipped_hello());
  EXPECT_EQ(read_file(scratch.write("empty", "")).text(), "");
}

TEST(ReadFile, JoinsGzipMembersAndSkipsPadding) {
  EXPECT_EQ(inflate_gzip(gzipped_hello() + gzipped_hello() + "\0\0\0\0"s, "a", 10), "hellohello");
}

TEST(ReadFile, RefusesGzipThatIsCutDamagedOrTooLarge) {
  std::string packed = gzipped_hello();
  for (std::size_t size = 3; size < packed.size(); ++size) {
    EXPECT_THAT([&] { inflate_gzip(packed.substr(0, size), "a", 5); }, fails_with("cut short")) << size;
  }
  EXPECT_THAT([&] { inflate_gzip(packed, "a", 4); }, fails_with("limit of 4 bytes"));
  ++packed[packed.size() - 8];  // The checksum.
  EXPECT_THAT([&] { inflate_gzip(packed, "a", 5); }, fails_with("damaged"));
}

TEST(ReadFile, NamesAMissingFileAndAFolder) {
  const test::Scratch scratch;
  EXPECT_THAT([&] { read_file(scratch.folder() / "absent"); }, fails_with("absent\": No such file"));
  EXPECT_THAT([&] { read_file(scratch.folder()); }, fails_with("it is a folder"));
}

TEST(ReadFile, ReadsAndWritesPipes) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  write_file("/dev/fd/" + std::to_string(ends[1]), gzipped_hello());
  close(ends[1]);
  EXPECT_EQ(read_file("/dev/fd/" + std::to_string(ends[0])).text(), "hello");
  close(ends[0]);
}

TEST(WriteFile, KeepsLinksPermissionsAndEarlierViews) {
  const test::Scratch scratch;
  const fs::path target = scratch.write("target", "old");
  const fs::path link = scratch.folder() / "link";
  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(target, link);
  const Buffer earlier = read_file(target);
  write_file(link, "new");
  EXPECT_EQ(earlier.text(), "old");
  EXPECT_EQ(read_file(target).text(), "new");
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(WriteFile, LeavesTheOldFileWhenWritingFails) {
  const test::Scratch scratch;
  const fs::path target = scratch.write("target", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{.rlim_cur = 8, .rlim_max = usual.rlim_max};
  ASSERT_NE(std::signal(SIGXFSZ, SIG_IGN), SIG_ERR);
  setrlimit(RLIMIT_FSIZE, &tight);
  EXPECT_THAT([&] { write_file(target, "more than eight bytes"); }, fails_with("too large"));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(read_file(target).text(), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.folder()), {}), 1);
}

TEST(WriteFile, ReplacesFilesThatBelongTogetherOrNone) {
  const test::Scratch scratch;
  const fs::path first = scratch.write("first", "old");
  const std::array files{NewFile{first, {Buffer::of("new")}}, NewFile{scratch.folder() / "missing/second", {}}};
  EXPECT_THAT([&] { write_files(files); }, fails_with("No such file"));
  EXPECT_EQ(read_file(first).text(), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.folder()), {}), 1);
}

// Past the limit on a file's size, the system ends the process in the middle of writing.
[[noreturn]] void die_writing(const fs::path& path) {
  const rlimit tight{.rlim_cur = 8, .rlim_max = 8};
  const rlimit none{};
  static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));
  setrlimit(RLIMIT_CORE, &none);
  setrlimit(RLIMIT_FSIZE, &tight);
  write_file(path, "more than eight bytes");
  _exit(0);
}

TEST(WriteFile, LeavesNothingBehindWhenItsProcessIsKilled) {
  const test::Scratch scratch;
  const int unnamed = open(scratch.folder().c_str(), O_TMPFILE | O_WRONLY, 0600);
  if (unnamed < 0) GTEST_SKIP() << "this file system has no files without a name";
  close(unnamed);
  EXPECT_EXIT(die_writing(scratch.folder() / "target"), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_TRUE(fs::is_empty(scratch.folder()));
}

TEST(MappedFile, SaysWhenItIsCutShort) {
  const test::Scratch scratch;
  const fs::path path = scratch.write("weights", std::string(1 << 20, 'x'));
  const auto read_past_the_cut = [&] {
    static_cast<void>(std::signal(SIGBUS, SIG_DFL));  // A sanitizer has a handler.
    const Buffer mapped = read_file(path, Access::map);
    fs::resize_file(path, 10);
    _exit(mapped.text().back());
  };
  EXPECT_EXIT(read_past_the_cut(), testing::ExitedWithCode(2), "weights\" was cut short");
}

TEST(MappedFile, MayBeReplacedButNotWrittenTo) {
  const test::Scratch scratch;
  const fs::path replaced = scratch.write("replaced", std::string(1 << 20, 'x'));
  const fs::path cut = scratch.write("cut", std::string(1 << 20, 'x'));
  const ReadLog log;
  const std::array mapped{read_file(replaced, Access::map), read_file(cut, Access::map)};
  fs::rename(scratch.write("newer", "y"), replaced);
  log.require_unchanged();
  fs::resize_file(cut, (1 << 20) - 1);  // Within its last page, which raises no signal.
  EXPECT_THAT([&] { scratch.write("result", "z"); }, fails_with("cut\" was cut short"));
}

}  // namespace
}  // namespace nir::io
