#include "src/verify/search/attack_driver.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

constexpr float untried = -std::numeric_limits<float>::infinity();

/// Its exponent is this fraction of the way down the range.
double power_of_two(tuning::Range exponents, double fraction) {
  return std::exp2(exponents.most - ((exponents.most - exponents.least) * fraction));
}

}  // namespace

AttackDriver::AttackDriver(const Problem& problem, Coordinator& coordinator, std::uint64_t seed)
    : query_(&problem.query),
      coordinator_(&coordinator),
      attack_(problem, 2 * seed, coordinator.stop_token()),
      random_((2 * seed) + 1),
      corner_(problem.fused.input_size()),
      many_inputs_(corner_.size() > tuning::attack::most_inputs_for_plain_descents) {
  for (const Region& region : query_->regions) least_violation_.emplace_back(region.cases.size(), untried);
}

std::size_t AttackDriver::random_below(std::size_t count) {
  return std::uniform_int_distribution<std::size_t>(0, count - 1)(random_);
}

void AttackDriver::descend(int steps, Attack::Initialization initialization) {
  for (const Candidate& found : attack_.run(steps, initialization)) coordinator_->propose(found, Origin::search);
}

// Each length is tried half as often as the one that is half as long, so all get the same time.
int AttackDriver::next_steps() {
  return many_inputs_ ? tuning::attack::steps << std::min(std::countr_zero(++rounds_), tuning::attack::most_doublings)
                      : tuning::attack::steps;
}

// Tournament selection by least violation, so that no case is ever left out.
std::uint32_t AttackDriver::promising_case(std::size_t region, std::size_t count, auto&& case_at) {
  std::uint32_t best = case_at(random_below(count));
  for (std::size_t rivals = (1UZ << random_below(tuning::attack::tournament_sizes)) - 1; rivals > 0 && count > 1;
       --rivals) {
    const std::uint32_t rival = case_at(random_below(count));
    if (least_violation_[region][rival] < least_violation_[region][best]) best = rival;
  }
  float& least = least_violation_[region][best];
  if (least == untried) least = -untried;
  return best;
}

void AttackDriver::add_random_start(std::span<const Domain* const> open_domains) {
  if (open_domains.empty() || random_below(2) == 0) {
    const std::size_t index = random_below(query_->regions.size());
    const Region& region = query_->regions[index];
    enclose(region, region_box_);
    const auto itself = [](std::size_t at) { return static_cast<std::uint32_t>(at); };
    attack_.add_random_start(
        {.region = index, .case_index = promising_case(index, region.cases.size(), itself), .box = &region_box_});
  } else {
    const Domain& domain = *open_domains[random_below(open_domains.size())];
    const auto open_case = [&](std::size_t at) { return domain.cases[at]; };
    attack_.add_random_start({.region = domain.region,
                              .case_index = promising_case(domain.region, domain.cases.size(), open_case),
                              .box = &domain.inputs});
  }
}

// Some of the best point's coordinates are drawn anew, to leave its local minimum.
void AttackDriver::add_start_near_best() {
  enclose(query_->regions[best_.region], region_box_);
  std::uniform_real_distribution unit;
  corner_ = best_.inputs;
  const double share_redrawn = power_of_two(tuning::attack::log2_share_redrawn, unit(random_));
  for (auto left = std::lround(share_redrawn * static_cast<double>(corner_.size())); left > 0; --left) {
    const std::size_t i = random_below(corner_.size());
    corner_[i] = std::lerp(region_box_.lower[i], region_box_.upper[i], unit(random_));
  }
  attack_.add_start(
      {.region = best_.region, .case_index = best_.case_index, .box = &region_box_}, corner_,
      power_of_two(tuning::attack::log2_step_size_near_best, unit(random_)),
      random_below(2) == 0 ? tuning::attack::momentum_near_best.least : tuning::attack::momentum_near_best.most);
}

void AttackDriver::learn() {
  for (std::size_t start = 0; start < attack_.outcomes().size(); ++start) {
    const Attack::Outcome& outcome = attack_.outcomes()[start];
    float& least = least_violation_[outcome.region][outcome.case_index];
    least = std::min(least, static_cast<float>(outcome.violation));
    if (outcome.violation <= 0 || outcome.violation >= best_violation_) continue;
    best_violation_ = outcome.violation;
    best_ = attack_.best_point(start);
    coordinator_->note_closest(best_, best_violation_);
  }
}

void AttackDriver::run(std::span<const Domain* const> open_domains) {
  try_probes();
  using enum Attack::Initialization;
  const Attack::Initialization initialization = many_inputs_ ? std::array{none, leak, diversify}.at(rounds_ % 3) : none;
  if (many_inputs_ && initialization == none && best_violation_ < infinity) {
    for (std::size_t left = attack_.capacity() / tuning::attack::near_best_divisor; left > 0; --left) {
      add_start_near_best();
    }
  }
  while (!attack_.full()) add_random_start(open_domains);
  descend(next_steps(), initialization);
  learn();
}

void AttackDriver::probe(const Domain& domain, std::uint32_t case_index, const LinearBound& linear_bound) {
  for (std::size_t i = 0; i < corner_.size(); ++i) {
    corner_[i] = linear_bound.weights[i] > 0 ? domain.inputs.lower[i] : domain.inputs.upper[i];
  }
  attack_.add_start({.region = domain.region, .case_index = case_index, .box = &domain.inputs}, corner_, 0);
  if (attack_.full()) try_probes();
}

void AttackDriver::try_probes() {
  for (const Candidate& found : attack_.run(0)) {
    improve(found);
    // In the whole region, float32 may be too coarse to start from a point of a small box.
    coordinator_->propose(found, Origin::search);
  }
}

void AttackDriver::improve(const Candidate& candidate) {
  attack_.run(0);
  enclose(query_->regions[candidate.region], region_box_);
  const Attack::Target target{.region = candidate.region, .case_index = candidate.case_index, .box = &region_box_};
  // How far it is to the best point nearby is unknown, so the step sizes span many orders of magnitude.
  for (double lane = 0; !attack_.full(); ++lane) {
    const double fraction = lane / static_cast<double>(attack_.capacity());
    attack_.add_start(target, candidate.inputs, power_of_two(tuning::attack::log2_step_size_to_improve, fraction));
  }
  descend(tuning::attack::steps);
}

}  // namespace nir::verifier
