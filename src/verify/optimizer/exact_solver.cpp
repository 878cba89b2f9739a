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

/// Each case works on a copy of the ranges, and so many cost about as much as a rational operation.
constexpr std::int64_t ranges_per_operation = 256;

using Point = std::vector<double>;
using Columns = std::map<LayerElement, std::size_t>;

/// Its system has the case's constraints, then the cuts, then the signs of split neurons, then McCormick's planes.
class CaseSolver {
 public:
  CaseSolver(const Leaf& leaf, WorkBudget& budget, Depth depth)
      : problem_(leaf.lemma()->snapshot().problem()),
        domain_(leaf.domain()),
        budget_(budget),
        relaxation_(problem_, domain_, budget_, depth) {}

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

  /// Gives each variable of the rows a column, and each product among them its planes as further rows.
  std::vector<Plane> add_planes(std::vector<Inequality>& rows, Columns& columns) const {
    const auto add_columns = [&](const Inequality& row) {
      for (const LayerElement& element : row.terms | std::views::keys) columns[element] = 0;
    };
    std::ranges::for_each(rows, add_columns);
    std::vector<Plane> planes;
    // A plane adds only earlier elements, which are still to come.
    for (auto column = columns.end(); column != columns.begin();) {
      const LayerElement element = (--column)->first;
      for (unsigned corner = 0; corner < 4 && relaxation_.factors_of(element); ++corner) {
        planes.push_back({.product = element, .at_upper_end = {corner % 2 == 1, corner / 2 == 1}});
        add_columns(rows.emplace_back(relaxation_.sum({.planes = {{planes.back(), Number(1)}}})));
      }
    }
    return planes;
  }

  bool is_sum(LayerElement element) const {
    return std::holds_alternative<layer::Affine>(problem_.network[element.layer].operation);
  }

  bool has_both_signs(LayerElement neuron) const {
    const NeuronId id = relaxation_.id_of(neuron);
    return domain_.pre_activations.lower[id] < 0 && domain_.pre_activations.upper[id] > 0;
  }

  /// The last unstable ReLU, or factor of either sign. With a factor's range ending at zero, the planes are exact
  /// there.
  std::optional<LayerElement> neuron_to_split(const Columns& columns) const {
    for (const LayerElement element : columns | std::views::keys | std::views::reverse) {
      const auto* activation = std::get_if<layer::Activation>(&problem_.network[element.layer].operation);
      const auto factors = relaxation_.factors_of(element);
      if (activation && (factors || is_relu(*activation)) && has_both_signs(element)) return element;
      if (activation || !factors) continue;
      for (const LayerElement factor : *factors) {
        if (is_sum(factor) && has_both_signs(factor)) return factor;
      }
    }
    return std::nullopt;
  }

  // If the system has a solution with each free variable within its range, a neuron is split at zero.
  std::optional<Point> solve(Leaf& leaf, std::vector<Inequality> system, std::size_t splits) {
    for (Inequality& row : system) relaxation_.substitute(row);
    Columns columns;
    std::vector<Inequality> rows = system;
    const std::vector<Plane> planes = add_planes(rows, columns);
    Simplex simplex = simplex_for(rows, columns);
    const std::optional<std::vector<Number>> solution = simplex.solve(budget_);
    if (!solution) {
      if (!leaf.refute(certificate_from(simplex.farkas_weights(), planes), budget_)) throw Undecided{};
      return {};
    }
    if (columns.empty() || columns.rbegin()->first.layer == Network::input) {
      Point point = centre_of(domain_.inputs);
      for (const auto& [element, column] : columns) point[element.index] = (*solution)[column].rounded_down();
      return point;
    }
    const std::optional<LayerElement> chosen = neuron_to_split(columns);
    if (!chosen || splits == tuning::exact::most_splits) throw Undecided{};

    const LayerElement neuron = *chosen;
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

  Simplex simplex_for(const std::vector<Inequality>& system, Columns& columns) {
    std::vector<ExactRange> ranges;
    for (auto& [element, column] : columns) {
      column = ranges.size();
      ranges.push_back(is_sum(element) ? ExactRange() : relaxation_.range_of(element));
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

  FarkasCertificate certificate_from(std::span<const Number> weights, std::span<const Plane> planes) const {
    const std::size_t constraints = relaxation_.conjunction().size();
    FarkasCertificate certificate{.constraints = {std::from_range, weights.first(constraints)},
                                  .cuts = {std::from_range, weights.subspan(constraints, domain_.cuts.view().size())}};
    for (const auto& [sign, weight] : std::views::zip(signs_, weights.last(signs_.size() + planes.size()))) {
      if (weight.sign() > 0) certificate.neurons.emplace_back(sign.first, sign.second * weight);
    }
    for (const auto& [plane, weight] : std::views::zip(planes, weights.last(planes.size()))) {
      certificate.planes.emplace_back(plane, weight);
    }
    return certificate;
  }

  const Problem& problem_;
  Domain domain_;
  WorkBudget& budget_;
  ExactRelaxation relaxation_;
  std::vector<std::pair<LayerElement, Number>> signs_;
};

ExactOutcome decide(Leaf& leaf, WorkBudget& budget, Depth depth) {
  const Lemma& lemma = *leaf.lemma();
  try {
    std::optional<Point> point = CaseSolver(leaf, budget, depth).solve(leaf);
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

ExactOutcome decide(Subproblem& subproblem, std::span<const std::uint32_t> cases, WorkBudget& budget, Depth depth) {
  const std::shared_ptr<const Snapshot> snapshot = subproblem.snapshot();
  ExactOutcome outcome;
  Lemmas lemmas;
  for (const std::uint32_t index : cases) {
    if (budget.operations < 0) {
      outcome.decided = false;
      break;
    }
    budget.operations -= std::ssize(snapshot->domain().pre_activations.lower) / ranges_per_operation;
    Leaf root = Lemma::start(snapshot, {.case_index = index});
    const ExactOutcome own = decide(root, budget, depth);
    outcome.decided = outcome.decided && own.decided;
    outcome.candidates.append_range(own.candidates);
    lemmas.push_back(root.lemma());
    root.hand_in();
  }
  subproblem.apply(lemmas);
  return outcome;
}

}  // namespace

ExactOutcome decide_exactly(Leaf& leaf, WorkBudget& budget) { return decide(leaf, budget, Depth::inputs); }

ExactOutcome decide_exactly(Subproblem& subproblem, WorkBudget& budget) {
  return decide(subproblem, subproblem.domain().cases, budget, Depth::inputs);
}

// Without a strict constraint a contradiction has a margin, which bounds find.
void close_contradictions(const Problem& problem, Subproblem& subproblem, WorkBudget& budget) {
  const auto is_strict = [&](std::uint32_t index) { return problem.query.constraints[index].strict; };
  const auto may_be_one = [&](std::uint32_t index) {
    const Case& conjunction = problem.query.regions[subproblem.domain().region].cases[index];
    return conjunction.size() > 1 && std::ranges::any_of(conjunction, is_strict);
  };
  const std::vector cases(std::from_range, subproblem.domain().cases | std::views::filter(may_be_one));
  if (!cases.empty()) decide(subproblem, cases, budget, Depth::weights);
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
