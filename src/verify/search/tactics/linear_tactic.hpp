#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>

#include "src/verify/bounds/certificate.hpp"
#include "src/verify/optimizer/lp/relaxed_program.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Closes branches by linear programming, which is exact once no neuron is unstable, and tightens the ranges of small
/// networks to where a case can hold. Only the certificate's word counts. The network must have nothing but ReLUs.
class LinearTactic final : public Tactic {
 public:
  /// Two programs for each neuron cost as much as thousands of splits, so it tightens only once, at this effort.
  static constexpr unsigned narrowing_effort = 6;

  explicit LinearTactic(const TacticContext& context);

  void tighten(Domain& domain, unsigned effort, Findings& findings) override;
  void decide(Domain& domain, Findings& findings) override;

 private:
  double prove(const Domain& domain);
  bool refutes(const Domain& domain, std::uint32_t case_index, Findings& findings);
  void refute_cases(Domain& domain, std::size_t most_weights, Findings& findings);
  void tighten_end(Domain& domain, NeuronId id, double sign);
  void tighten_unstable(Domain& domain);

  const FusedNetwork& network_;
  std::stop_token stop_;
  std::size_t affordable_weights_;
  RelaxedProgram program_;
  std::optional<CertificateChecker> checker_;  // Most searches never need it.
  Certificate certificate_;
};

}  // namespace nir::verifier
