#include "src/verify/search/tactics/linear_tactic.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

/// The solver keeps the matrix by rows and by columns, scaled, and in its factors.
constexpr std::size_t bytes_per_weight = 100;

void finish(Leaf& root, Subproblem& subproblem) {
  const std::shared_ptr<const Lemma> lemma = root.lemma();
  root.hand_in();
  subproblem.apply({&lemma, 1});
}

}  // namespace

LinearTactic::LinearTactic(const TacticContext& context)
    : network_(context.problem.fused),
      stop_(context.stop),
      affordable_weights_(context.memory / tuning::memory::bounding_divisor / std::max(1U, context.threads) /
                          bytes_per_weight),
      program_(context.problem, context.stop) {}

void LinearTactic::raise(Leaf& leaf) { checker_.raise(std::array{&leaf}, {&certificate_, 1}); }

void LinearTactic::refute(Leaf& leaf, std::size_t most_weights, Findings& findings) {
  const Domain domain = leaf.domain();
  if (!program_.pose(domain, domain.cases.front(), std::min(affordable_weights_, most_weights))) return;
  const SimplexSolver::Outcome outcome = program_.minimise({}, certificate_);
  if (outcome == SimplexSolver::Outcome::failed) return;
  raise(leaf);
  if (leaf.bound() > 0 || outcome != SimplexSolver::Outcome::optimal) return;
  findings.candidates.push_back(
      {.region = domain.region, .case_index = domain.cases.front(), .inputs = {std::from_range, program_.inputs()}});
}

void LinearTactic::refute_cases(Subproblem& subproblem, std::size_t most_weights, Findings& findings) {
  const std::shared_ptr<const Snapshot> snapshot = subproblem.snapshot();
  for (const std::uint32_t index : snapshot->domain().cases) {
    Leaf root = Lemma::start(snapshot, {.case_index = index});
    refute(root, most_weights, findings);
    finish(root, subproblem);
  }
}

void LinearTactic::decide(Leaf& leaf, Findings& findings) {
  refute(leaf, tuning::lp::weights_at_last_chance, findings);
}

void LinearTactic::tighten_end(Subproblem& subproblem, Lemma::Objective end) {
  const SimplexSolver::Outcome outcome =
      program_.minimise(Certificate::Coefficient{.id = end.id, .value = end.negated ? -1.0 : 1.0}, certificate_);
  if (outcome == SimplexSolver::Outcome::failed) return;
  // Where the program has no solution, the certificate refutes the case.
  Lemma::Goal goal{.case_index = subproblem.domain().cases.front()};
  if (outcome == SimplexSolver::Outcome::optimal) goal.objective = end;
  Leaf root = Lemma::start(subproblem.snapshot(), goal);
  raise(root);
  finish(root, subproblem);
  if (!subproblem.proved()) program_.set_ranges(subproblem.domain());
}

void LinearTactic::tighten_unstable(Subproblem& subproblem) {
  const Box& z = subproblem.domain().pre_activations;
  for (const FusedLayer& layer : network_.layers | std::views::drop(1)) {
    for (Neuron neuron = 0; neuron < layer.size; ++neuron) {
      const auto id = static_cast<NeuronId>(layer.offset + neuron);
      for (const bool negated : {false, true}) {
        if (subproblem.proved() || stop_.stop_requested()) return;
        const bool is_unstable = layer.slope_below_zero[neuron] != 1 && z.lower[id] < 0 && z.upper[id] > 0;
        if (is_unstable) tighten_end(subproblem, {.id = id, .negated = negated});
      }
    }
  }
}

void LinearTactic::tighten(Subproblem& subproblem, unsigned effort, Findings& findings) {
  if (effort != tuning::lp::tightening_effort) return;
  refute_cases(subproblem, tuning::lp::weights_to_tighten, findings);
  const Domain& domain = subproblem.domain();
  if (domain.cases.size() != 1 || !program_.pose(domain, domain.cases.front(), tuning::lp::weights_to_tighten)) return;
  tighten_unstable(subproblem);
  refute_cases(subproblem, tuning::lp::weights_after_tightening, findings);
}

}  // namespace nir::verifier
