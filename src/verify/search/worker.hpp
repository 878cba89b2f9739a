#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "src/verify/search/strategy.hpp"
#include "src/verify/search/worker_context.hpp"

namespace nir::verifier {

/// One thread of the search. It takes turns, as the schedule deals them, at the attack and at each method's strategy.
class Worker {
 public:
  Worker(const SearchContext& search, WorkerStatistics& statistics, std::uint64_t seed)
      : context_(search, statistics, seed) {}

  /// Returns when the search is stopped.
  void run();

  /// Roughly what a worker holds however little memory it is given.
  static std::size_t bytes_needed(const FusedNetwork& network);
  static std::size_t bytes_for(std::size_t neurons, std::size_t inputs);

 private:
  Strategy& strategy_for(Method method);
  bool take_turn(Method method);
  Seconds attack();

  WorkerContext context_;
  std::array<std::unique_ptr<Strategy>, method_count> strategies_;
  Strategy* latest_ = nullptr;
  Task arriving_;
};

}  // namespace nir::verifier
