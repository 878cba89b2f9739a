#include "src/eval/compute/parallel.hpp"

#include <algorithm>
#include <utility>

#include <boost/scope/scope_exit.hpp>
#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace nir {
namespace {

// Less work than this is done before another thread has woken.
constexpr std::int64_t operations_per_task = 32'768;

// Starting TBB takes a millisecond, which work on one thread need not wait for.
bool& is_on_one_thread() {
  static thread_local bool flag = false;
  return flag;
}

}  // namespace

void parallel_for(std::int64_t count, std::int64_t cost, const std::function<void(std::int64_t, std::int64_t)>& work) {
  if (count <= 0) return;
  const std::int64_t grain = std::max<std::int64_t>(operations_per_task / std::max<std::int64_t>(cost, 1), 1);
  if (count / 2 < grain || is_on_one_thread() || tbb::this_task_arena::max_concurrency() == 1) {
    work(0, count);
    return;
  }
  // A few ranges for each thread even out their speeds, and still let `work` share its set-up among many items.
  const std::int64_t ranges = std::int64_t{4} * tbb::this_task_arena::max_concurrency();
  const auto size = static_cast<std::size_t>(std::max(grain, (count + ranges - 1) / ranges));
  tbb::parallel_for(
      tbb::blocked_range<std::int64_t>(0, count, size), [&](const auto& range) { work(range.begin(), range.end()); },
      tbb::simple_partitioner());
}

struct ThreadLimit::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

ThreadLimit::ThreadLimit(int threads) : threads_(threads) {}

ThreadLimit::~ThreadLimit() = default;

void ThreadLimit::run(const std::function<void()>& work) {
  const boost::scope::scope_exit restore(
      [before = std::exchange(is_on_one_thread(), threads_ == 1)] { is_on_one_thread() = before; });
  if (threads_ <= 1 || threads_ >= tbb::this_task_arena::max_concurrency()) {
    work();
    return;
  }
  if (!arena_) arena_ = std::make_unique<Arena>(threads_);
  arena_->execute(work);
}

}  // namespace nir
