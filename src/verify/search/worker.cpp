#include "src/verify/search/worker.hpp"

#include <utility>

#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/input_splitting.hpp"
#include "src/verify/search/neuron_splitting.hpp"

namespace nir::verifier {
namespace {

constexpr auto turn_length = std::chrono::microseconds(tuning::schedule::turn_microseconds);

}  // namespace

// The propagator, the attack and the dual solver each keep a few blocks for every neuron.
std::size_t Worker::bytes_for(std::size_t neurons, std::size_t inputs) {
  return ((5 * neurons) + (4 * inputs)) * max_block_bytes;
}

std::size_t Worker::bytes_needed(const FusedNetwork& network) {
  return bytes_for(network.neuron_count, network.input_size()) + least_stack_bytes(network);
}

Strategy& Worker::strategy_for(Method method) {
  std::unique_ptr<Strategy>& strategy = strategies_[std::to_underlying(method)];
  if (!strategy) strategy = method == Method::input_splitting ? split_inputs(context_) : split_neurons(context_);
  return *strategy;
}

void Worker::run() {
  while (!context_.stop.stop_requested()) {
    if (context_.schedule.is_paused()) {
      context_.coordinator.wait_until(Clock::now() + turn_length);
    } else if (const Schedule::Turn turn = context_.schedule.next_turn(); !turn) {
      context_.schedule.record(turn, attack(), 0);
    } else if (!take_turn(*turn) && !context_.stop.stop_requested()) {
      // The other method, if it has work in hand, makes better use of the wait than the attack.
      const Method other = *turn == Method::input_splitting ? Method::neuron_splitting : Method::input_splitting;
      if (strategy_for(other).idle() || !take_turn(other)) context_.schedule.record_spare_attack(attack());
    }
  }
  for (const Method method : {Method::input_splitting, Method::neuron_splitting}) {
    if (const auto& strategy = strategies_[std::to_underlying(method)]) {
      context_.coordinator.note_open_work(method, *strategy);
    }
  }
}

// Returns false if there was nothing to do.
bool Worker::take_turn(Method method) {
  Strategy& strategy = strategy_for(method);
  if (strategy.idle()) {
    if (!context_.coordinator.acquire(method, arriving_)) return false;
    strategy.start(arriving_);
  }
  latest_ = &strategy;
  const Clock::time_point start = Clock::now();
  double proved_share = 0;
  do {
    proved_share += strategy.advance();
    if (context_.coordinator.wants_task(method)) strategy.share_work();
  } while (!strategy.idle() && !context_.stop.stop_requested() && Clock::now() - start < turn_length);
  context_.schedule.record(method, Clock::now() - start, proved_share);
  context_.statistics.lowest_estimates[std::to_underlying(method)].store(strategy.lowest_estimate(),
                                                                         std::memory_order_relaxed);
  if (strategy.idle()) context_.coordinator.release(method);
  return true;
}

Seconds Worker::attack() {
  const Clock::time_point start = Clock::now();
  context_.attack.run(latest_ == nullptr ? std::vector<const Domain*>() : latest_->open_domains());
  return Clock::now() - start;
}

}  // namespace nir::verifier
