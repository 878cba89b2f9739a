#pragma once

#include <cstddef>
#include <vector>

#include "src/verify/bounds/row_optimiser.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Optimises the ranges of the neurons that cost the open cases most, and removes the cases that this refutes.
class TighteningTactic final : public Tactic {
 public:
  explicit TighteningTactic(TacticContext context);

  void tighten(Domain& domain, unsigned effort, Findings& findings) override;

 private:
  std::vector<float> refute_cases(Domain& domain) const;

  TacticContext context_;
};

}  // namespace nir::verifier
