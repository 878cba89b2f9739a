#include "src/verify/tasks/robustness/joint_attack.hpp"

#include "src/verify/attack/attack.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {
namespace {

constexpr int descent_steps = 20;
constexpr double first_stride = 0.25;
constexpr double momentum = 0.5;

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
  const Query query = joined(targets);
  const Problem problem{.query = query, .network = prepared.network(), .fused = prepared.fused()};
  std::vector<std::optional<Witness>> witnesses(targets.size());
  Attack attack(problem, 0, stop);
  const auto descend = [&] {
    for (const Candidate& candidate : attack.run(descent_steps)) {
      std::optional<Witness>& witness = witnesses[candidate.region];
      if (!witness) witness = replay(problem, model, candidate, Origin::search);
    }
  };
  for (std::size_t region = 0; region < query.regions.size(); ++region) {
    Box box;
    enclose(query.regions[region], box);
    const std::vector<double> centre = centre_of(box);
    for (std::uint32_t index = 0; index < query.regions[region].cases.size(); ++index) {
      if (attack.full()) descend();
      attack.add_start({.region = region, .case_index = index, .box = &box}, centre, first_stride, momentum);
    }
  }
  descend();
  return witnesses;
}

}  // namespace nir::verifier
