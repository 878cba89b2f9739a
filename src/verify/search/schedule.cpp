#include "src/verify/search/schedule.hpp"

#include <algorithm>

#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/split_chooser.hpp"

namespace nir::verifier {
namespace {

/// How long each method runs alone if it starts.
constexpr std::array<Seconds, method_count> head_start{Seconds(tuning::schedule::input_splitting_head_start),
                                                       Seconds(tuning::schedule::neuron_splitting_head_start)};

/// The most inputs that vary in any region.
std::size_t count_free_inputs(const Query& query) {
  std::size_t most = 0;
  for (const Region& region : query.regions) {
    const auto varies = [](const InputRange& range) { return range.lower != range.upper; };
    most = std::max(most, static_cast<std::size_t>(std::ranges::count_if(region.box, varies)));
  }
  return most;
}

Method first_method(const Problem& problem, std::size_t free_inputs) {
  // Splits of neurons cannot tell a few whole changes from many small ones.
  if (problem.query.ball && problem.query.ball->norm == Norm::l0) return Method::input_splitting;
  const FusedNetwork& network = problem.fused;
  const bool quantized = std::ranges::contains(network.layers, Curve::quantize, &FusedLayer::curve);
  const bool few = free_inputs <= (quantized ? tuning::schedule::most_quantized_inputs_to_split
                                             : tuning::schedule::most_inputs_to_split);
  return few || network.has_opaque_layer() ? Method::input_splitting : Method::neuron_splitting;
}

}  // namespace

Schedule::Schedule(const Problem& problem, Coordinator& coordinator, std::size_t threads)
    : coordinator_(&coordinator),
      threads_(threads),
      free_inputs_(count_free_inputs(problem.query)),
      first_(first_method(problem, free_inputs_)),
      second_(first_ == Method::input_splitting ? Method::neuron_splitting : Method::input_splitting) {
  // The search that left these bounds began with the same attack.
  if (problem.known != nullptr && problem.known->are_by_crown) {
    attack_time_ = Seconds(tuning::schedule::attack_head_start);
  }
  if (problem.fused.has_opaque_layer()) coordinator.rule_out(Method::neuron_splitting);
}

double Schedule::Account::seconds_left() const {
  const double proved = now.proved_share - earlier.front().proved_share;
  return proved > 0 ? (now.time - earlier.front().time).count() * (1 - now.proved_share) / proved : infinity;
}

// Most counterexamples that the attack ever finds, it finds early. Later, the search shows it where to look.
bool Schedule::attack_is_due() const {
  using namespace tuning::schedule;
  const Seconds total = attack_time_ + accounts_[0].now.time + accounts_[1].now.time;
  if (static_cast<double>(attackers_) >= largest_attack_share * static_cast<double>(threads_)) return false;
  if (attack_time_ > largest_attack_share * total) return false;
  const double growth = std::min(attack_head_start_growth * total.count(), most_attack_head_start_growth);
  const Seconds ahead(free_inputs_ <= most_inputs_for_short_head_start ? short_attack_head_start + growth
                                                                       : attack_head_start);
  return attack_time_ <= ahead + (attack_share * total);
}

double Schedule::second_share() {
  const Prospect first = coordinator_->prospect(first_);
  // If input splitting has given up on a box, splitting neurons will not prove it either.
  if (first_ == Method::input_splitting && first != Prospect::proof) coordinator_->rule_out(second_);
  const Prospect second = coordinator_->prospect(second_);
  if (first != second) return second > first ? 1 : 0;
  if (account_of(first_).now.time < head_start[std::to_underlying(first_)]) return 0;
  if (second_ == Method::input_splitting && free_inputs_ > tuning::input_splitting::most_scored_inputs) return 0;
  return tuning::schedule::decisive_lead * account_of(second_).seconds_left() < account_of(first_).seconds_left()
             ? tuning::schedule::leading_method_share
             : tuning::schedule::second_method_share;
}

Schedule::Turn Schedule::next_turn() {
  const std::scoped_lock lock(mutex_);
  if (attack_is_due()) {
    ++attackers_;
    return std::nullopt;
  }
  const double share = second_share();
  return share == 1 || (share > 0 && second_is_owed_ > Seconds::zero()) ? second_ : first_;
}

void Schedule::record(Turn turn, Seconds time, double proved_share) {
  const std::scoped_lock lock(mutex_);
  if (!turn) {
    --attackers_;
    attack_time_ += time;
    return;
  }
  second_is_owed_ += time * (second_share() - (*turn == second_ ? 1 : 0));
  Account& account = account_of(*turn);
  account.now.time += time;
  account.now.proved_share += proved_share;
  if (account.now.time >= 2 * account.earlier.back().time) account.earlier = {account.earlier.back(), account.now};
}

void Schedule::record_spare_attack(Seconds time) {
  const std::scoped_lock lock(mutex_);
  attack_time_ += time;
}

double Schedule::proved_share(Method method) const {
  const std::scoped_lock lock(mutex_);
  return std::min(1.0, accounts_[std::to_underlying(method)].now.proved_share);
}

}  // namespace nir::verifier
