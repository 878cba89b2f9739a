#include "src/verify/optimizer/exact_solver.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <nir/diagnostic.hpp>

#include "src/verify/bounds/constraints.hpp"
#include "src/verify/optimizer/simplex.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

using Point = std::vector<double>;

/// Its system has the case's constraints, then the cuts, then the signs of split neurons.
class CaseSolver {
 public:
  CaseSolver(const Leaf& leaf, WorkBudget& budget)
      : problem_(leaf.lemma()->snapshot().problem()), domain_(leaf.domain()), budget_(budget) {}

  /// Nothing if the leaf is refuted.
  std::optional<Point> solve(Leaf& leaf) {
    if (!is_defined(problem_.fused, domain_.pre_activations)) throw Undecided{};
    std::vector<Inequality> system;
    for (std::size_t i = 0; i < relaxation_.conjunction().size(); ++i) {
      system.push_back(relaxation_.sum({.constraints = only(i)}));
    }
    for (std::size_t i = 0; i < domain_.cuts.view().size(); ++i) system.push_back(relaxation_.sum({.cuts = only(i)}));
    for (const NeuronId id : domain_.splits) {
      const FusedLayer& layer = problem_.fused.layers[layer_at(problem_.fused, id)];
      const LayerElement neuron{.layer = static_cast<std::uint32_t>(layer.origin),
                                .index = static_cast<std::uint32_t>(id - layer.offset)};
      if (layer.kind == LayerKind::relu && layer.slope_below_zero[neuron.index] != 1) require_sign(neuron, system);
    }
    return solve(leaf, std::move(system), 0);
  }

 private:
  static std::vector<Number> only(std::size_t position) {
    std::vector<Number> weights(position + 1);
    weights.back() = Number(1);
    return weights;
  }

  // A split neuron counts as linear, which is true only on its side of zero.
  void require_sign(LayerElement neuron, std::vector<Inequality>& system) {
    const NeuronId id = relaxation_.id_of(neuron);
    const bool is_on = domain_.pre_activations.lower[id] >= 0;
    if (!is_on && domain_.pre_activations.upper[id] > 0) return;
    signs_.emplace_back(neuron, Number(is_on ? -1 : 1));
    system.push_back(relaxation_.sum({.neurons = {signs_.back()}}));
  }

  // If the system has a solution with each unstable ReLU free within its range, the last of them is split.
  std::optional<Point> solve(Leaf& leaf, std::vector<Inequality> system, std::size_t splits) {
    std::map<LayerElement, std::size_t> columns;
    for (Inequality& row : system) {
      relaxation_.substitute(row);
      for (const LayerElement& element : row.terms | std::views::keys) columns[element] = 0;
    }
    Simplex simplex = simplex_for(system, columns);
    const std::optional<std::vector<Number>> solution = simplex.solve(budget_);
    if (!solution) {
      if (!leaf.refute(certificate_from(simplex.farkas_weights()), budget_)) throw Undecided{};
      return {};
    }
    if (columns.empty() || columns.rbegin()->first.layer == Network::input) {
      Point point = centre_of(domain_.inputs);
      for (const auto& [element, column] : columns) point[element.index] = (*solution)[column].rounded_down();
      return point;
    }
    if (splits == tuning::exact::most_splits) throw Undecided{};

    const LayerElement neuron = columns.rbegin()->first;
    const NeuronId id = relaxation_.id_of(neuron);
    const auto solve_half = [&](Leaf& half, double& end) {
      const double whole = std::exchange(end, 0);
      std::vector<Inequality> with_sign = system;
      require_sign(neuron, with_sign);
      std::optional<Point> point = solve(half, std::move(with_sign), splits + 1);
      signs_.pop_back();
      end = whole;
      return point;
    };
    Leaf upper = leaf.split(id, 0);
    if (std::optional<Point> point = solve_half(upper, domain_.pre_activations.lower[id])) return point;
    upper.hand_in();
    return solve_half(leaf, domain_.pre_activations.upper[id]);
  }

  Simplex simplex_for(const std::vector<Inequality>& system, std::map<LayerElement, std::size_t>& columns) {
    std::vector<ExactRange> ranges;
    for (auto& [element, column] : columns) {
      column = ranges.size();
      ranges.push_back(relaxation_.range_of(element));
    }
    Simplex simplex(std::move(ranges));
    for (const Inequality& row : system) {
      std::vector<Number> coefficients(columns.size());
      for (const auto& [element, coefficient] : row.terms) {
        budget_.spend();
        coefficients[columns[element]] = coefficient;
      }
      simplex.require(std::move(coefficients), row.bound);
    }
    return simplex;
  }

  FarkasCertificate certificate_from(std::span<const Number> weights) const {
    const std::size_t constraints = relaxation_.conjunction().size();
    FarkasCertificate certificate{.constraints = {std::from_range, weights.first(constraints)},
                                  .cuts = {std::from_range, weights.subspan(constraints, domain_.cuts.view().size())}};
    for (const auto& [sign, weight] : std::views::zip(signs_, weights.last(signs_.size()))) {
      if (weight.sign() > 0) certificate.neurons.emplace_back(sign.first, sign.second * weight);
    }
    return certificate;
  }

  const Problem& problem_;
  Domain domain_;
  WorkBudget& budget_;
  ExactRelaxation relaxation_{problem_, domain_, budget_};
  std::vector<std::pair<LayerElement, Number>> signs_;
};

}  // namespace

ExactOutcome decide_exactly(Leaf& leaf, WorkBudget& budget) {
  const Lemma& lemma = *leaf.lemma();
  try {
    std::optional<Point> point = CaseSolver(leaf, budget).solve(leaf);
    if (!point) return {};
    return {.candidates = {{.region = lemma.snapshot().domain().region,
                            .case_index = *lemma.goal().case_index,
                            .inputs = *std::move(point)}}};
  } catch (const Undecided&) {
    return {.decided = false};
  } catch (const Error& error) {
    if (error.failure() != Failure::unsupported) throw;
    return {.decided = false};  // A number grew past the limit on its length.
  }
}

ExactOutcome decide_exactly(Subproblem& subproblem, WorkBudget& budget) {
  const std::shared_ptr<const Snapshot> snapshot = subproblem.snapshot();
  ExactOutcome outcome;
  Lemmas lemmas;
  for (const std::uint32_t index : snapshot->domain().cases) {
    if (budget.operations < 0) {
      outcome.decided = false;
      break;
    }
    Leaf root = Lemma::start(snapshot, {.case_index = index});
    const ExactOutcome own = decide_exactly(root, budget);
    outcome.decided = outcome.decided && own.decided;
    outcome.candidates.append_range(own.candidates);
    lemmas.push_back(root.lemma());
    root.hand_in();
  }
  subproblem.apply(lemmas);
  return outcome;
}

bool fails_in_reals(const Problem& problem, const Candidate& candidate, WorkBudget& budget) {
  Subproblem point(problem, {.region = candidate.region,
                             .cases = {candidate.case_index},
                             .inputs = {.lower = candidate.inputs, .upper = candidate.inputs}});
  point.tighten({});
  const Box outputs = ranges_after_curve(problem.fused.output(), point.domain().pre_activations);
  const auto clearly_met = [&](std::uint32_t index) {
    return range_of(problem.query.constraints[index], BoxView::of(candidate.inputs), BoxView::of(outputs)).upper < 0;
  };
  const Case& conjunction = problem.query.regions[candidate.region].cases[candidate.case_index];
  if (!std::ranges::all_of(conjunction, clearly_met)) decide_exactly(point, budget);
  return point.proved();
}

bool rests_on_rounding(const Problem& problem, Candidate candidate, const Witness& witness, std::stop_token stop) {
  if (!witness.holds_in_float64) return true;
  if (!witness.nearest_inputs.empty() || !problem.query.products.empty()) return false;
  candidate.inputs = witness.inputs;
  WorkBudget budget{.operations = tuning::exact::to_confirm, .stop = std::move(stop)};
  return fails_in_reals(problem, candidate, budget);
}

}  // namespace nir::verifier
