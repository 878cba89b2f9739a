#pragma once

#include <cstddef>

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "checker/backward_pass.hpp"

namespace nir::recheck {

/// Runs backward passes on all cores.
class Passes {
 public:
  explicit Passes(const Model& model) : passes_([&model] { return BackwardPass(model); }) {}

  /// Bounds `count` functions. For each it calls `fill(pass, lane, index)`, and after its pass `use(pass, first, end)`.
  void run(const Domain& domain, const Intervals& intervals, BackwardPass::Method method, std::size_t count,
           auto&& fill, auto&& use) {
    const auto run_one = [&](std::size_t first) {
      BackwardPass& pass = passes_.local();
      const std::size_t end = std::min(count, first + BackwardPass::lanes);
      pass.start(domain, intervals, method);
      for (std::size_t index = first; index < end; ++index) fill(pass, index - first, index);
      pass.run();
      use(pass, first, end);
    };
    if (count <= 8 * BackwardPass::lanes && domain.z.size() < 4096) {
      for (std::size_t first = 0; first < count; first += BackwardPass::lanes) run_one(first);
    } else {
      // A thread that waits here must not start on another block, or its stack would have no limit.
      tbb::this_task_arena::isolate([&] { tbb::parallel_for(0UZ, count, BackwardPass::lanes, run_one); });
    }
  }

 private:
  tbb::enumerable_thread_specific<BackwardPass> passes_;
};

}  // namespace nir::recheck
