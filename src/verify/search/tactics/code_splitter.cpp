#include "src/verify/search/tactics/code_splitter.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace nir::verifier {
namespace {

/// Bounding a box costs about as much as running one point for each neuron.
constexpr double points_per_neuron_unbounded = 1;
constexpr double points_per_neuron_after_bounds = 16;

class CodeSplitter final : public Tactic {
 public:
  CodeSplitter(const TacticContext& context, PointOracle oracle)
      : problem_(context.problem), lattice_(context.problem, context.stop), oracle_(std::move(oracle)) {}

  void before_box(Domain& domain, Findings& findings) override {
    enumerate_if_small(domain, points_per_neuron_unbounded, findings);
  }

  // A doubt ends the work on a box only once it is one point, which the bounds have had their try at.
  void after_box(Domain& domain, Findings& findings) override {
    const Judgement found = enumerate_if_small(domain, points_per_neuron_after_bounds, findings);
    if (found.kind == Judgement::Kind::doubtful && domain.inputs.lower == domain.inputs.upper) {
      findings.give_up = found.reason;
    }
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
    const double below = std::floor(std::midpoint(box.lower[input], box.upper[input]));
    return InputSplit{.input = input, .point = {.below = below, .above = below + 1}};
  }

 private:
  Judgement enumerate_if_small(Domain& domain, double points_per_neuron, Findings& findings) {
    lattice_.round_inwards(domain);
    const double limit = points_per_neuron * static_cast<double>(problem_.fused.neuron_count);
    if (domain.proved() || lattice_.count_points(domain.inputs) > limit) return {};
    Judgement found = lattice_.enumerate(domain, oracle_);
    if (found.kind == Judgement::Kind::counterexample) {
      findings.candidates.push_back(found.candidate);
      findings.give_up = "the model as it runs has a counterexample, but only through rounding";
    }
    return found;
  }

  const Problem& problem_;
  Lattice lattice_;
  PointOracle oracle_;
};

}  // namespace

std::unique_ptr<Tactic> make_code_splitter(const TacticContext& context, PointOracle oracle) {
  return std::make_unique<CodeSplitter>(context, std::move(oracle));
}

}  // namespace nir::verifier
