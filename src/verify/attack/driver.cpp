#include "src/verify/attack/driver.hpp"

#include <algorithm>

#include "src/verify/attack/attack.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

std::vector<Attack::Target> targets_of(const Query& query) {
  std::vector<Attack::Target> targets;
  for (std::size_t region = 0; region < query.regions.size(); ++region) {
    for (std::uint32_t index = 0; index < query.regions[region].cases.size(); ++index) {
      targets.push_back({.region = region, .case_index = index});
    }
  }
  return targets;
}

/// Runs the starts that were added, and returns the points to run the model on.
std::vector<Candidate> descend(Attack& attack, const AttackSettings& settings) {
  std::vector<Candidate> candidates = attack.run(std::max(settings.steps, 0));
  if (!settings.surrogate) return candidates;
  candidates.clear();
  for (std::size_t start = 0; start < attack.outcomes().size(); ++start) candidates.push_back(attack.best_point(start));
  return candidates;
}

/// Hands each candidate to `is_enough`, until that returns true or the restarts are used up.
void run_restarts(const Problem& problem, const AttackSettings& settings, const std::stop_token& stop,
                  auto&& is_enough) {
  const std::vector<Attack::Target> targets = targets_of(problem.query);
  if (targets.empty()) return;
  const std::size_t restarts = std::max(settings.restarts, targets.size());
  Attack attack(problem, settings.seed, stop);
  Box box;
  for (std::size_t made = 0; made < restarts && !stop.stop_requested();) {
    for (; made < restarts && !attack.full(); ++made) {
      Attack::Target target = targets[made % targets.size()];
      enclose(problem.query.regions[target.region], box);
      target.box = &box;
      if (settings.centre_first && made < targets.size()) {
        attack.add_start(target, centre_of(box), tuning::attack::centre_step_size, tuning::attack::centre_momentum);
      } else {
        attack.add_random_start(target);
      }
    }
    for (const Candidate& candidate : descend(attack, settings)) {
      if (stop.stop_requested() || is_enough(candidate)) return;
    }
  }
}

}  // namespace

std::optional<Witness> attack_at_random(const Problem& problem, const Runnable& model, const AttackSettings& settings,
                                        const std::stop_token& stop) {
  std::optional<Witness> witness;
  run_restarts(problem, settings, stop, [&](const Candidate& candidate) {
    witness = replay(problem, model, candidate, Origin::search);
    return witness.has_value();
  });
  return witness;
}

std::vector<std::optional<Witness>> attack_each_region(const Problem& problem, const Runnable& model,
                                                       const AttackSettings& settings, const std::stop_token& stop) {
  std::vector<std::optional<Witness>> witnesses(problem.query.regions.size());
  run_restarts(problem, settings, stop, [&](const Candidate& candidate) {
    std::optional<Witness>& witness = witnesses[candidate.region];
    if (!witness) witness = replay(problem, model, candidate, Origin::search);
    return false;
  });
  return witnesses;
}

}  // namespace nir::verifier
