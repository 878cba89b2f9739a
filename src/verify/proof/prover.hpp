#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stop_token>

#include "src/verify/bounds/propagator.hpp"
#include "src/verify/bounds/step_enumeration.hpp"
#include "src/verify/proof/ledger.hpp"

namespace nir::verifier {

struct InputSplit {
  std::size_t input = 0;
  double at = 0;  ///< Both halves hold it. An integer input's upper half starts at the next integer.
};

/// The steps of a proof that need a thread's own storage. Each throws if the subproblem is not open in its ledger.
class Prover {
 public:
  Prover(Ledger& ledger, std::stop_token stop);
  Prover(const Prover&) = delete;
  Prover& operator=(const Prover&) = delete;
  ~Prover();

  /// As `Propagator::propagate`.
  void propagate(Subproblem& subproblem, PassObserver& observer, std::size_t threads = 1);

  /// Keeps the lower half, and makes `upper` the rest. It first propagates, unless that was the last thing it did.
  void split(Subproblem& subproblem, InputSplit where, Subproblem& upper);

  /// The same at a neuron, in a subproblem that has been bounded.
  void split(Subproblem& subproblem, SplitOfNeuron where, Subproblem& upper);
  /// Keeps the first open case, and gives `rest` the others.
  void split_cases(Subproblem& subproblem, Subproblem& rest);

  /// As `Lattice::enumerate`, with the ledger's oracle.
  Judgement enumerate_points(Subproblem& subproblem);

  /// As `StepEnumeration::decide`.
  std::optional<Candidate> enumerate_steps(Subproblem& subproblem);

  /// Takes a subproblem off the books if it is proved, and says whether it is.
  bool settle(Subproblem& subproblem);

  const Propagator& propagator() const { return propagator_; }

 private:
  Domain& domain_of(Subproblem& subproblem) const;
  /// Makes `copy` a second open subproblem with the same domain. In a proof file, `step` comes before their blocks.
  void fork(Subproblem& subproblem, const Encoder& step, Subproblem& copy);

  Ledger& ledger_;
  bool in_step_ = false;  // It stays set if an observer throws.
  std::stop_token stop_;
  Propagator propagator_;
  Lattice lattice_;
  std::optional<StepEnumeration> steps_;
  std::uint64_t propagation_;                            // No other prover has the same high bits.
  std::array<std::int64_t, Ledger::attempts> opened_{};  // Less those settled.
};

}  // namespace nir::verifier
