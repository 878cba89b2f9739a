#include "src/verify/search/worker.hpp"

#include <utility>

#include "src/verify/search/input_splitting.hpp"
#include "src/verify/search/neuron_splitting.hpp"

namespace nir::verifier {
namespace {

constexpr auto turn_length = std::chrono::microseconds(500);

}  // namespace

std::size_t Worker::bytes_needed(const FusedNetwork& network) {
  const std::size_t blocks = (6 * network.neuron_count) + (4 * network.input_size());
  return (blocks * max_block_width * sizeof(Lanes)) + least_stack_bytes(network);
}

Strategy& Worker::strategy_for(Method method) {
  std::unique_ptr<Strategy>& strategy = strategies_[std::to_underlying(method)];
  if (!strategy) strategy = method == Method::input_splitting ? split_inputs(shop_) : split_neurons(shop_);
  return *strategy;
}

void Worker::run() {
  while (!shop_.stop.stop_requested()) {
    if (shop_.schedule.threads_are_lent()) {
      shop_.coordinator.wait_until(Clock::now() + turn_length);
    } else if (const Schedule::Turn turn = shop_.schedule.next_turn(); !turn) {
      shop_.schedule.record(turn, hunt(), 0);
    } else if (!take_turn(*turn) && !shop_.stop.stop_requested()) {
      // The other method, if it has work in hand, makes better use of the wait than the attack.
      const Method other = *turn == Method::input_splitting ? Method::neuron_splitting : Method::input_splitting;
      if (strategy_for(other).idle() || !take_turn(other)) shop_.schedule.record_spare_hunt(hunt());
    }
  }
}

// Returns false if there was nothing to do.
bool Worker::take_turn(Method method) {
  Strategy& strategy = strategy_for(method);
  if (strategy.idle()) {
    if (!shop_.coordinator.acquire(method, arriving_)) return false;
    strategy.start(arriving_);
  }
  latest_ = &strategy;
  const Clock::time_point start = Clock::now();
  double proved_share = 0;
  do {
    proved_share += strategy.advance();
    if (shop_.coordinator.wants_task(method)) strategy.share_work();
  } while (!strategy.idle() && !shop_.stop.stop_requested() && Clock::now() - start < turn_length);
  shop_.schedule.record(method, Clock::now() - start, proved_share);
  if (strategy.idle()) shop_.coordinator.release(method);
  return true;
}

Seconds Worker::hunt() {
  const Clock::time_point start = Clock::now();
  shop_.hunter.hunt(latest_ == nullptr ? std::span<const Task>() : latest_->open_tasks());
  Findings findings;
  for (const auto& tactic : shop_.tactics) tactic->hunt(findings);
  for (const Candidate& candidate : findings.candidates) shop_.coordinator.propose(candidate, Origin::search);
  return Clock::now() - start;
}

}  // namespace nir::verifier
