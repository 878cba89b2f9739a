#pragma once

#include <utility>

#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// No linear bound passes through an opaque layer, so its boxes are closed by enumeration.
class OpaqueTactic final : public Tactic {
 public:
  explicit OpaqueTactic(const TacticContext& context) : prover_(context.prover) {}

  void before_box(Subproblem& subproblem, Findings& findings) override {
    if (std::optional found = prover_.enumerate_steps(subproblem)) findings.candidates.push_back(*std::move(found));
  }

 private:
  Prover& prover_;
};

}  // namespace nir::verifier
