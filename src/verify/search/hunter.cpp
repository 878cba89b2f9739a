#include "src/verify/search/hunter.hpp"

#include <cmath>

namespace nir::verifier {
namespace {

constexpr int descent_steps = 30;

}  // namespace

Hunter::Hunter(const Problem& problem, Coordinator& coordinator, std::uint64_t seed)
    : query_(&problem.query),
      coordinator_(&coordinator),
      attack_(problem, 2 * seed, coordinator.stop_token()),
      random_((2 * seed) + 1),
      corner_(problem.fused.input_size()) {}

std::size_t Hunter::random_below(std::size_t count) {
  return std::uniform_int_distribution<std::size_t>(0, count - 1)(random_);
}

void Hunter::descend() {
  if (const auto found = attack_.run(descent_steps)) coordinator_->propose(*found, Origin::search);
}

void Hunter::hunt(std::span<const Task> open_tasks) {
  try_probes();
  while (!attack_.full()) {
    if (open_tasks.empty() || random_below(2) == 0) {
      const std::size_t index = random_below(query_->regions.size());
      const Region& region = query_->regions[index];
      enclose(region, region_box_);
      attack_.add_random_start({.region = index,
                                .case_index = static_cast<std::uint32_t>(random_below(region.cases.size())),
                                .box = &region_box_});
    } else {
      const Domain& domain = open_tasks[random_below(open_tasks.size())].domain;
      attack_.add_random_start({.region = domain.region,
                                .case_index = domain.cases[random_below(domain.cases.size())],
                                .box = &domain.inputs});
    }
  }
  descend();
}

void Hunter::probe(const Domain& domain, std::uint32_t case_index, const Plane& plane) {
  for (std::size_t i = 0; i < corner_.size(); ++i) {
    corner_[i] = plane.weights[i] > 0 ? domain.inputs.lower[i] : domain.inputs.upper[i];
  }
  attack_.add_start({.region = domain.region, .case_index = case_index, .box = &domain.inputs}, corner_, 0);
  if (attack_.full()) try_probes();
}

void Hunter::try_probes() {
  if (const auto found = attack_.run(0)) improve(*found);
}

void Hunter::improve(const Candidate& candidate) {
  attack_.run(0);
  enclose(query_->regions[candidate.region], region_box_);
  const Attack::Aim aim{.region = candidate.region, .case_index = candidate.case_index, .box = &region_box_};
  // How far it is to the best point nearby is unknown, so the strides range from a quarter of the box to a millionth.
  for (double lane = 0; !attack_.full(); ++lane) {
    attack_.add_start(aim, candidate.inputs, std::exp2(-2 - (18 * lane / max_block_lanes)));
  }
  descend();
}

}  // namespace nir::verifier
