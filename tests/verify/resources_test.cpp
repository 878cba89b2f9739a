#include <chrono>
#include <cstddef>
#include <latch>
#include <stdexcept>
#include <stop_token>
#include <vector>

#include <gmock/gmock.h>
#include <nir/diagnostic.hpp>

#include "src/verify/resources/deadline.hpp"
#include "src/verify/resources/memory.hpp"
#include "src/verify/resources/threads.hpp"

namespace nir::test {
namespace {

using namespace verifier;

TEST(Deadline, GivesASliceNoMoreThanIsLeft) {
  const Deadline deadline({.timeout = Seconds(1000), .on_progress = [](const Progress&) {}});
  EXPECT_EQ(deadline.slice(Seconds(1)).timeout, Seconds(1));
  EXPECT_LE(deadline.slice(Seconds(2000)).timeout.value(), Seconds(1000));
  EXPECT_FALSE(deadline.slice({}).on_progress);
  EXPECT_TRUE(deadline.rest().on_progress);
  EXPECT_EQ(Deadline({.timeout = Seconds(-1)}).rest().timeout, Seconds::zero());
}

TEST(Deadline, FiresItsTokenOnATimeoutOrAStop) {
  std::stop_source stop;
  const Deadline brief({.timeout = std::chrono::milliseconds(5)});
  const Deadline distant({.timeout = Seconds::max(), .stop = stop.get_token()});
  std::latch fired(2);
  const std::stop_callback on_timeout(brief.token(), [&] { fired.count_down(); });
  const std::stop_callback on_stop(distant.token(), [&] { fired.count_down(); });
  EXPECT_FALSE(distant.token().stop_requested());
  stop.request_stop();
  fired.wait();
  EXPECT_TRUE(brief.expired());
  EXPECT_FALSE(brief.stopped());
}

TEST(Threads, AreAsManyAsFitAndNoneThatWouldExhaustTheMachine) {
  EXPECT_EQ(thread_count(8, 100, 350), 3);
  EXPECT_EQ(thread_count(8, 1000, 350), 1);
  const std::size_t too_much = machine_memory() + 1;
  EXPECT_THROW(thread_count(8, too_much, default_memory()), Error);
  EXPECT_EQ(thread_count(8, too_much, too_much), 1);
}

TEST(Memory, AChosenLimitIsKept) {
  EXPECT_NO_THROW(require_memory(100 << 20, 100 << 20));
  EXPECT_THROW(require_memory(101 << 20, 100 << 20), Error);
  EXPECT_NO_THROW(require_memory(default_memory() + 1, default_memory()));
}

TEST(Threads, AllFinishBeforeAnErrorIsPassedOn) {
  std::vector<int> runs(3);
  const auto work = [&](std::size_t thread) {
    ++runs[thread];
    if (thread == 1) throw std::runtime_error("failed");
  };
  EXPECT_THROW(run_on_threads(runs.size(), work), std::runtime_error);
  EXPECT_THAT(runs, ::testing::Each(1));
}

}  // namespace
}  // namespace nir::test
