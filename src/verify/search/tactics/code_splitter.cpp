#include "src/verify/search/tactics/code_splitter.hpp"

#include <numeric>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

class CodeSplitter final : public Tactic {
 public:
  explicit CodeSplitter(const TacticContext& context) : problem_(context.problem), prover_(context.prover) {}

  void before_box(Subproblem& subproblem, Findings& findings) override {
    enumerate_if_small(subproblem, tuning::enumeration::points_per_neuron_before_bounds, findings);
  }

  // A box is given up only once it is a single point that neither the bounds nor running it can decide.
  void after_box(Subproblem& subproblem, Findings& findings) override {
    const Judgement found =
        enumerate_if_small(subproblem, tuning::enumeration::points_per_neuron_after_bounds, findings);
    const Box& box = subproblem.domain().inputs;
    if (const auto* doubt = std::get_if<Doubt>(&found); doubt && box.lower == box.upper) findings.give_up = *doubt;
  }

  std::optional<InputSplit> split_input(const Domain& domain, std::size_t proposed) override {
    const Box& box = domain.inputs;
    const auto width = [&](std::size_t i) { return problem_.is_integer(i) ? box.upper[i] - box.lower[i] : 0; };
    if (box.lower.empty() || (!problem_.is_integer(proposed) && box.lower[proposed] != box.upper[proposed])) return {};
    std::size_t input = proposed;
    for (std::size_t i = 0; width(proposed) == 0 && i < box.lower.size(); ++i) {
      if (width(i) > width(input)) input = i;
    }
    if (width(input) == 0) return {};
    return InputSplit{.input = input, .at = std::midpoint(box.lower[input], box.upper[input])};
  }

 private:
  Judgement enumerate_if_small(Subproblem& subproblem, double points_per_neuron, Findings& findings) {
    subproblem.round_inwards();
    const double limit = points_per_neuron * static_cast<double>(problem_.fused.neuron_count);
    if (subproblem.proved() || count_points(problem_, subproblem.domain().inputs) > limit) return {};
    Judgement found = prover_.enumerate_points(subproblem);
    if (const auto* candidate = std::get_if<Candidate>(&found)) {
      findings.candidates.push_back(*candidate);
      findings.give_up = {"the model as it runs has a counterexample, but only through rounding"};
    }
    return found;
  }

  const Problem& problem_;
  Prover& prover_;
};

}  // namespace

std::unique_ptr<Tactic> make_code_splitter(const TacticContext& context) {
  return std::make_unique<CodeSplitter>(context);
}

}  // namespace nir::verifier
