#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <vector>

#include "src/verify/optimizer/branch_bounder.hpp"

namespace nir::verifier {

/// The parameters that gave a case its best bound, from which those of a smaller domain start.
struct CaseOptimum {
  struct Neuron {
    NeuronId id = 0;
    std::uint8_t alpha = 0;
    float beta = 0;
    float cost = 0;  ///< What its relaxation may take from the bound.
  };

  std::uint32_t case_index = 0;
  double proved = 0;  ///< What the ledger has checked.
  float bound = 0;
  float lift = 0;               ///< As in a `Branch`.
  float spread = 0;             ///< As `Solver::spread`.
  std::size_t entries = 0;      ///< How many weights the case depends on.
  std::vector<Neuron> neurons;  ///< The unstable ones, by rising id.
  std::vector<float> weights;
  std::optional<SplitOfNeuron> best_split;
};

/// Bounds pre-activations only where a case can hold, as optimisation-based bound tightening does. A case that is
/// nearly refuted leaves little room, so its ranges shrink, which raises its bound, which leaves less room still.
class CaseTightener {
 public:
  CaseTightener(BranchBounder& bounder, std::size_t memory, std::stop_token stop)
      : memory_(memory), stop_(std::move(stop)), bounder_(bounder) {}

  /// Bounds each open case, and closes those that this refutes. There is nothing if the memory is too small.
  std::vector<CaseOptimum> optimise(Subproblem& subproblem, const CaseOptimum* start = nullptr);

  /// Whether one round of tightening gains enough on a copy of the domain, with only the optimum's case. It never
  /// does with products, whose factors are copies that a split of a subproblem does not narrow together.
  bool pays(const Problem& problem, Domain domain, const CaseOptimum& optimum);

  /// For a subproblem with one case: tightens and optimises in turn while that pays, and then chooses a split.
  void tighten(Subproblem& subproblem, CaseOptimum& optimum);

 private:
  void tighten_once(Subproblem& subproblem, const CaseOptimum& optimum);
  std::optional<SplitOfNeuron> choose_split(const CaseOptimum& optimum);

  std::size_t memory_;
  std::stop_token stop_;
  BranchBounder& bounder_;
  std::optional<LemmaSet> cases_;  // Those that were last optimised.
};

/// Gives a root the optimum's parameters, for the function that is so many times its case's.
void start_from(const CaseOptimum& optimum, const dual::Subnetwork& subnetwork, dual::Branch& root, float factor = 1);

}  // namespace nir::verifier
