#pragma once

#include <cstdint>
#include <functional>

namespace nir {

// Calls `work(begin, end)` on disjoint ranges that cover [0, count), on several threads only if that pays.
// `cost` is about how many simple operations one item takes.
void parallel_for(std::int64_t count, std::int64_t cost, const std::function<void(std::int64_t, std::int64_t)>& work);

// Runs `work`, with at most this many threads for the `parallel_for`s within. 0 means every core.
void with_threads(int threads, const std::function<void()>& work);

}  // namespace nir
