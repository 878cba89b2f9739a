#pragma once

#include "src/verify/optimizer/lp/relaxed_program.hpp"
#include "src/verify/proof/lemma_checker.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Closes branches by linear programming, which is exact once no neuron is unstable, and tightens the bounds of small
/// networks to where a case can hold. The solver's duals are its certificates. The network must have only ReLUs.
class LinearTactic final : public Tactic {
 public:
  explicit LinearTactic(const TacticContext& context);

  void tighten(Subproblem& subproblem, unsigned effort, Findings& findings) override;
  void decide(Leaf& leaf, Findings& findings) override;

 private:
  void raise(Leaf& leaf);
  void refute(Leaf& leaf, std::size_t most_weights, Findings& findings);
  void refute_cases(Subproblem& subproblem, std::size_t most_weights, Findings& findings);
  void tighten_end(Subproblem& subproblem, Lemma::Objective end);
  void tighten_unstable(Subproblem& subproblem);

  const FusedNetwork& network_;
  std::stop_token stop_;
  std::size_t affordable_weights_;
  RelaxedProgram program_;
  LemmaChecker checker_;
  Certificate certificate_;
};

}  // namespace nir::verifier
