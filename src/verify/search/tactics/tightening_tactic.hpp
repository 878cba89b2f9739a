#pragma once

#include <cstddef>
#include <vector>

#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Runs alpha-CROWN on the pre-activation bounds that cost the open cases most, and then on the cases themselves.
class TighteningTactic final : public Tactic {
 public:
  explicit TighteningTactic(TacticContext context);

  void tighten(Subproblem& subproblem, unsigned effort, Findings& findings) override;

 private:
  /// What the relaxation of each neuron may cost the open cases, by `NeuronId`. Zero where they do not depend on it.
  struct Scores {
    std::vector<float> by_neuron;
    std::size_t entries = 0;  ///< How many weights they depend on.
  };

  Scores refute_cases(Subproblem& subproblem) const;
  std::vector<std::size_t> allot_splits(const Scores& scores, unsigned effort) const;

  TacticContext context_;
};

}  // namespace nir::verifier
