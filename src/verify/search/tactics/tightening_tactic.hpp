#pragma once

#include <cstddef>
#include <vector>

#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Optimises the ranges of the neurons that cost the open cases most, and removes the cases that this refutes.
class TighteningTactic final : public Tactic {
 public:
  explicit TighteningTactic(TacticContext context);

  void tighten(Subproblem& subproblem, unsigned effort, Findings& findings) override;

 private:
  /// What the lines of each neuron may cost the open cases, by `NeuronId`. Zero where they do not depend on it.
  struct Scores {
    std::vector<float> by_neuron;
    std::size_t entries = 0;  ///< How many weights they depend on.
  };

  Scores refute_cases(Subproblem& subproblem) const;
  std::vector<std::size_t> share_splits(const Scores& scores, unsigned effort) const;

  TacticContext context_;
};

}  // namespace nir::verifier
