#include "src/verify/search/tactics/linear_tactic.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace nir::verifier {
namespace {

// The most weights that a program may have: to be solved twice for each neuron, once more after that,
// and to be solved at all.
constexpr std::size_t weights_to_narrow = 10'000;
constexpr std::size_t weights_after_narrowing = 20'000;
constexpr std::size_t weights_at_last_chance = 4'000'000;

/// The solver keeps the matrix by rows and by columns, scaled, and in its factors.
constexpr std::size_t bytes_per_weight = 100;

}  // namespace

LinearTactic::LinearTactic(const TacticContext& context)
    : network_(context.problem.fused),
      stop_(context.stop),
      affordable_weights_(context.memory / 2 / std::max(1U, context.threads) / bytes_per_weight),
      program_(context.problem, context.stop) {}

double LinearTactic::prove(const Domain& domain) {
  if (!checker_) checker_.emplace(network_);
  checker_->set_ranges(domain.inputs, domain.pre_activations);
  return checker_->prove({&certificate_, 1}).front();
}

bool LinearTactic::refutes(const Domain& domain, std::uint32_t case_index, Findings& findings) {
  const SimplexSolver::Outcome outcome = program_.minimise({}, certificate_);
  if (outcome == SimplexSolver::Outcome::failed) return false;
  if (prove(domain) > 0) return true;
  if (outcome == SimplexSolver::Outcome::optimal) {
    findings.candidates.push_back(
        {.region = domain.region, .case_index = case_index, .inputs = std::ranges::to<std::vector>(program_.inputs())});
  }
  return false;
}

void LinearTactic::refute_cases(Domain& domain, std::size_t most_weights, Findings& findings) {
  std::erase_if(domain.cases, [&](std::uint32_t index) {
    return program_.pose(domain, index, std::min(affordable_weights_, most_weights)) &&
           refutes(domain, index, findings);
  });
}

void LinearTactic::decide(Domain& domain, Findings& findings) {
  refute_cases(domain, weights_at_last_chance, findings);
}

void LinearTactic::tighten_end(Domain& domain, NeuronId id, double sign) {
  const SimplexSolver::Outcome outcome =
      program_.minimise(Certificate::Coefficient{.id = id, .value = sign}, certificate_);
  if (outcome == SimplexSolver::Outcome::failed) return;
  const double bound = prove(domain);
  if (outcome == SimplexSolver::Outcome::infeasible) {
    if (bound > 0) domain.cases.clear();
    return;
  }
  double& lower = domain.pre_activations.lower[id];
  double& upper = domain.pre_activations.upper[id];
  if (sign > 0) lower = std::max(lower, bound);
  if (sign < 0) upper = std::min(upper, -bound);
  if (lower > upper) {
    domain.cases.clear();
  } else {
    program_.set_ranges(domain);
  }
}

void LinearTactic::tighten_unstable(Domain& domain) {
  for (const FusedLayer& layer : network_.layers | std::views::drop(1)) {
    for (Neuron neuron = 0; neuron < layer.size; ++neuron) {
      const auto id = static_cast<NeuronId>(layer.offset + neuron);
      const auto unstable = [&] {
        return layer.slope_below_zero[neuron] != 1 && domain.pre_activations.lower[id] < 0 &&
               domain.pre_activations.upper[id] > 0;
      };
      if (!unstable()) continue;
      for (const double sign : {1.0, -1.0}) {
        if (domain.proved() || stop_.stop_requested()) return;
        if (unstable()) tighten_end(domain, id, sign);
      }
      // Its sign is no longer one that the box implies.
      if (!unstable()) domain.splits.push_back(id);
    }
  }
}

void LinearTactic::tighten(Domain& domain, unsigned effort, Findings& findings) {
  if (effort != narrowing_effort) return;
  refute_cases(domain, weights_to_narrow, findings);
  if (domain.cases.size() != 1 || !program_.pose(domain, domain.cases.front(), weights_to_narrow)) return;
  tighten_unstable(domain);
  refute_cases(domain, weights_after_narrowing, findings);
}

}  // namespace nir::verifier
