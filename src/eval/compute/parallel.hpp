#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace nir {

// Calls `work(begin, end)` on disjoint ranges that cover [0, count), on several threads only if that pays.
// `cost` is about how many simple operations one item takes.
void parallel_for(std::int64_t count, std::int64_t cost, const std::function<void(std::int64_t, std::int64_t)>& work);

// Keeps the `parallel_for`s within some work to a number of threads. 0 means every core.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ~ThreadLimit();

  void run(const std::function<void()>& work);

 private:
  struct Arena;
  int threads_;
  std::unique_ptr<Arena> arena_;  // kept, since making one takes longer than a small model's run
};

}  // namespace nir
