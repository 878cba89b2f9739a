#pragma once

#include <optional>
#include <utility>

#include "src/verify/bounds/step_enumeration.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// No linear bound passes through an opaque layer, so its boxes are closed by enumeration.
class OpaqueTactic final : public Tactic {
 public:
  explicit OpaqueTactic(const TacticContext& context) : enumeration_(context.problem, context.stop) {}

  void before_box(Domain& domain, Findings& findings) override {
    if (std::optional<Candidate> found = enumeration_.decide(domain)) findings.candidates.push_back(*std::move(found));
  }

 private:
  StepEnumeration enumeration_;
};

}  // namespace nir::verifier
