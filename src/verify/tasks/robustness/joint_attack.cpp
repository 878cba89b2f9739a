#include "src/verify/tasks/robustness/joint_attack.hpp"

#include "src/verify/attack/driver.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

/// A region for each target, with only its likely cases.
Query joined(std::span<const AttackTarget> targets) {
  Query all;
  for (const auto& [query, cases] : targets) {
    Region& region = all.regions.emplace_back(Region{.box = query.regions.front().box});
    for (const std::uint32_t index : cases) {
      Case& conjunction = region.cases.emplace_back();
      for (const std::uint32_t constraint : query.regions.front().cases[index]) {
        conjunction.push_back(static_cast<std::uint32_t>(all.constraints.size()));
        all.constraints.push_back(query.constraints[constraint]);
      }
    }
  }
  return all;
}

}  // namespace

std::vector<std::optional<Witness>> attack_jointly(const PreparedGraph& prepared, const Runnable& model,
                                                   std::span<const AttackTarget> targets, const std::stop_token& stop) {
  // One query can have only one ball.
  if (!targets.empty() && targets.front().query.ball) return std::vector<std::optional<Witness>>(targets.size());
  const Query query = joined(targets);
  const Problem problem{.query = query, .network = prepared.network(), .fused = prepared.fused()};
  return attack_each_region(problem, model, {.steps = tuning::robustness::attack_steps, .centre_first = true}, stop);
}

}  // namespace nir::verifier
