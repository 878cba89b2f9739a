#include <future>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <nir/check.hpp>
#include <nir/zoo.hpp>
#include <sys/stat.h>

#include "src/io/file.hpp"
#include "tests/support/scratch.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Check : public testing::Test {
 protected:
  test::Scratch scratch;
  std::vector<fs::path> files{"models/broken.onnx", "models/classifier.onnx"};
  ZooOptions options{.results = scratch.folder() / "results.jsonl", .resume = true};
};

TEST_F(Check, ReportsFaultsRatherThanThrowingThem) {
  EXPECT_THAT(check(files[0]), ElementsAre(Field(&CheckResult::status, Status::invalid)));
  EXPECT_THAT(check(files[1]), ElementsAre(Field(&CheckResult::verifiable, true)));
  EXPECT_THAT(check(scratch.folder() / "missing.onnx"), ElementsAre(Field(&CheckResult::status, Status::unreadable)));
}

TEST_F(Check, WorkersGiveWhatTheCallingThreadDoes) {
  EXPECT_THAT(check_zoo(files), ElementsAre(check(files[0]).at(0), check(files[1]).at(0)));
}

TEST_F(Check, GoesOnFromAResultsFileThatOthersWrote) {
  const CheckResult elsewhere{.path = files[0], .status = Status::mismatch};
  ResultsFile(files, options).append(files[0], {&elsewhere, 1});
  EXPECT_THAT(check_zoo(files, options), ElementsAre(elsewhere, check(files[1]).at(0)));
}

TEST_F(Check, AResultsFileCutAnywhereKeepsWholeFilesOnly) {
  const std::vector<CheckResult> members{{.path = "one"}, {.path = "two"}};
  ResultsFile(files, options).append(files[0], members);
  const std::string whole(io::read_file(options.results).text());
  for (std::size_t size = 0; size + 1 < whole.size(); size += 7) {
    scratch.write("results.jsonl", whole.substr(0, size));
    EXPECT_EQ(ResultsFile(files, options).earlier(files[0]), std::nullopt) << size;
    EXPECT_EQ(fs::file_size(options.results), 0);
  }
  scratch.write("results.jsonl", whole);
  EXPECT_EQ(ResultsFile(files, options).earlier(files[0]), members);
}

TEST_F(Check, ATimeoutStandsUntilTheLimitsChange) {
  const CheckResult stopped{.path = files[0], .status = Status::timeout};
  ResultsFile(files, options).append(files[0], {&stopped, 1});
  EXPECT_TRUE(ResultsFile(files, options).earlier(files[0]));
  options.timeout *= 2;
  EXPECT_FALSE(ResultsFile(files, options).earlier(files[0]));
}

TEST_F(Check, ResumingKeepsTheEntriesOfOtherFiles) {
  ResultsFile(files, options).append(files[0], check(files[0]));
  EXPECT_EQ(check_zoo({&files[1], 1}, options).size(), 1);
  EXPECT_EQ(ResultsFile(files, options).earlier(files[0]), check(files[0]));
}

TEST_F(Check, AResultsFileHasOneRunAtATime) {
  const ResultsFile first(files, options);
  EXPECT_THAT([&] { check_zoo(files, options); }, ThrowsMessage<Error>(HasSubstr("in use by another run")));
}

TEST_F(Check, AResultFromTheCallersOwnPoolLapsesWithItsTestData) {
  files = {scratch.write("model.onnx", io::read_file(files[1]).text())};
  ResultsFile(files, options).append(files[0], check(files[0]));
  EXPECT_TRUE(ResultsFile(files, options).earlier(files[0]));
  fs::create_directory(scratch.folder() / "test_data_set_0");
  EXPECT_FALSE(ResultsFile(files, options).earlier(files[0]));
}

TEST_F(Check, AStopEndsAZooAndKeepsWhatIsDone) {
  // Nobody writes to it, so its check never ends.
  files.push_back(scratch.folder() / "pipe.onnx");
  ASSERT_EQ(mkfifo(files.back().c_str(), 0600), 0);
  const std::stop_source stop;
  options.check.stop = stop.get_token();
  options.on_checked = [&, done = 0](const fs::path&, std::span<const CheckResult>) mutable {
    if (++done == 2) stop.request_stop();
  };
  EXPECT_THAT([&] { check_zoo(files, options); }, ThrowsMessage<Error>(HasSubstr("stopped")));
  const ResultsFile results(files, options);
  EXPECT_TRUE(results.earlier(files[0]) && results.earlier(files[1]));
  EXPECT_FALSE(results.earlier(files[2]));
}

TEST_F(Check, NeverForksBesideAnotherThread) {
  std::promise<void> done;
  const std::jthread other([&] { done.get_future().wait(); });
  EXPECT_THAT([&] { check_zoo(files); }, ThrowsMessage<Error>(HasSubstr("has started threads")));
  done.set_value();
}

}  // namespace
}  // namespace nir
