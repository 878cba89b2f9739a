#pragma once

#include <cstddef>
#include <vector>

#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Optimises the ranges of the neurons that cost the open cases most, and removes the cases that this refutes.
class TighteningTactic final : public Tactic {
 public:
  explicit TighteningTactic(TacticContext context);

  void tighten(Domain& domain, unsigned effort, Findings& findings) override;

 private:
  /// What the lines of each neuron may cost the open cases, by place. Zero where they do not depend on it.
  struct Blame {
    std::vector<float> by_place;
    std::size_t entries = 0;  ///< How many weights they depend on.
  };

  Blame refute_cases(Domain& domain) const;
  std::vector<std::size_t> share_splits(const Blame& blame, unsigned effort) const;

  TacticContext context_;
};

}  // namespace nir::verifier
