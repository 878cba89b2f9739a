#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>

#include "src/verify/certify/certificate.hpp"
#include "src/verify/lp/relaxed_program.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Closes branches by linear programming, which is exact once no neuron is unstable, and narrows the ranges of small
/// networks to where a case can hold. Only the certificate's word counts. The network must have nothing but bends.
class LinearTactic final : public Tactic {
 public:
  /// Two programs for each neuron cost as much as thousands of splits, so it narrows only once, at this effort.
  static constexpr unsigned narrowing_effort = 6;

  explicit LinearTactic(const TacticContext& context);

  void tighten(Domain& domain, unsigned effort, Findings& findings) override;
  void decide(Domain& domain, Findings& findings) override;

 private:
  double prove(const Domain& domain);
  bool refutes(const Domain& domain, std::uint32_t case_index, Findings& findings);
  void refute_cases(Domain& domain, std::size_t most_weights, Findings& findings);
  void narrow(Domain& domain, Place place, double sign);
  void narrow_unstable(Domain& domain);

  const FusedNetwork& network_;
  std::stop_token stop_;
  std::size_t affordable_weights_;
  RelaxedProgram program_;
  std::optional<Certificate> certificate_;  // Most searches never need it.
  Claim claim_;
};

}  // namespace nir::verifier
