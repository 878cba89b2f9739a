#include "src/verify/bounds/exact.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>
#include <utility>
#include <variant>

#include <nir/diagnostic.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t max_assumptions = 64;

/// The sum of the terms is at most `bound`, or below it.
struct Inequality {
  std::map<LayerElement, Number> terms;  ///< In topological order.
  Number bound;
  bool strict = false;

  void add(LayerId layer, std::size_t index, const Number& coefficient) {
    Number& sum = terms[{.layer = static_cast<std::uint32_t>(layer), .index = static_cast<std::uint32_t>(index)}];
    sum = sum + coefficient;
  }
};

enum class Sign : std::uint8_t { open, negative, positive };

using Point = std::vector<double>;

class CaseSolver {
 public:
  CaseSolver(const Problem& problem, const Domain& domain, WorkBudget& budget)
      : problem_(problem), domain_(domain), budget_(budget) {}

  std::optional<Point> solve(const Case& conjunction) {
    std::vector<Inequality> system;
    for (const std::uint32_t index : conjunction) {
      const Constraint& constraint = problem_.query.constraints[index];
      Inequality& row = system.emplace_back(Inequality{.bound = constraint.bound, .strict = constraint.strict});
      for (const Term& term : constraint.inputs) row.add(Network::input, term.index, term.coefficient);
      for (const Term& term : constraint.outputs) row.add(problem_.network.output(), term.index, term.coefficient);
    }
    for (const LinearBound& cut : domain_.cuts.view()) {
      Inequality& row = system.emplace_back(Inequality{.bound = Number(-cut.offset)});
      for (std::size_t i = 0; i < cut.weights.size(); ++i) row.add(Network::input, i, Number(cut.weights[i]));
    }
    require_split_signs(system);
    return solve(std::move(system));
  }

 private:
  // A split neuron counts as linear, which is true only on its side of the ReLU.
  void require_split_signs(std::vector<Inequality>& system) const {
    for (std::uint32_t id = 0; id < problem_.network.layers().size() && !domain_.splits.empty(); ++id) {
      const auto* activation = std::get_if<layer::Activation>(&problem_.network[id].operation);
      const std::size_t fused_layer = problem_.fused.layer_of[id];
      if (activation == nullptr || !is_relu(*activation) || fused_layer == 0) continue;
      for (const NeuronId split : domain_.splits) {
        if (layer_at(problem_.fused, split) != fused_layer) continue;
        const auto index = static_cast<std::uint32_t>(split - problem_.fused.layers[fused_layer].offset);
        const Sign sign = sign_of({id, index});
        if (sign == Sign::open) continue;
        system.emplace_back().add(activation->source, index, Number(sign == Sign::positive ? -1 : 1));
      }
    }
  }

  // An open neuron is a free variable within its range. If that leaves a solution, each of its signs is tried.
  std::optional<Point> solve(std::vector<Inequality> system) {
    std::map<LayerElement, std::size_t> columns;
    for (Inequality& row : system) {
      substitute(row);
      for (const LayerElement& element : row.terms | std::views::keys) columns[element] = 0;
    }
    const std::optional<std::vector<Number>> solution = solve_linear(system, columns);
    if (!solution) return {};
    if (columns.empty() || columns.rbegin()->first.layer == Network::input) return point_of(*solution, columns);
    if (assumed_.size() == max_assumptions) throw Undecided{};

    const LayerElement neuron = columns.rbegin()->first;
    std::optional<Point> point;
    for (const Sign sign : {Sign::positive, Sign::negative}) {
      if (point) break;
      assumed_[neuron] = sign;
      std::vector<Inequality> branch = system;
      branch.emplace_back().add(activation_of(neuron).source, neuron.index, Number(sign == Sign::positive ? -1 : 1));
      point = solve(std::move(branch));
    }
    assumed_.erase(neuron);
    return point;
  }

  std::optional<std::vector<Number>> solve_linear(const std::vector<Inequality>& system,
                                                  std::map<LayerElement, std::size_t>& columns) {
    std::vector<Simplex::Range> ranges;
    for (auto& [element, column] : columns) {
      column = ranges.size();
      ranges.push_back(element.layer == Network::input ? input_range(element.index) : neuron_range(element));
    }
    Simplex simplex(std::move(ranges));
    for (const Inequality& row : system) {
      std::vector<Number> coefficients(columns.size());
      for (const auto& [element, coefficient] : row.terms) {
        budget_.spend();
        coefficients[columns[element]] = coefficient;
      }
      simplex.require(std::move(coefficients), DeltaRational::upper_bound(row.bound, row.strict));
    }
    return simplex.solve(budget_);
  }

  /// Rewrites an inequality in terms of inputs and open neurons.
  void substitute(Inequality& row) {
    std::map<LayerElement, Number> kept;
    while (!row.terms.empty()) {
      auto last = row.terms.extract(std::prev(row.terms.end()));
      if (last.mapped().sign() != 0 && !replace(last.key(), last.mapped(), row)) kept.insert(std::move(last));
    }
    row.terms = std::move(kept);
  }

  bool replace(LayerElement element, const Number& coefficient, Inequality& row) {
    budget_.spend();
    if (element.layer == Network::input) return false;
    if (const auto* affine = std::get_if<layer::Affine>(&problem_.network[element.layer].operation)) {
      const bool divides = !affine->divisors.empty();
      if ((affine->relative_error != 0 && !divides) || !affine->is_certain()) throw Undecided{};
      if (!affine->bias.empty()) row.bound = row.bound - coefficient * Number(affine->bias[element.index]);
      for (const auto& term : affine->terms) {
        for_each_entry(term.map, element.index, [&](std::size_t column, double weight) {
          if (weight == 0) return;
          budget_.spend();
          row.add(term.source, column,
                  divides ? coefficient / Number(affine->divisors[element.index]) : coefficient * Number(weight));
        });
      }
      return true;
    }
    const auto* curved = std::get_if<layer::Activation>(&problem_.network[element.layer].operation);
    if (curved == nullptr || !is_relu(*curved)) return replace_constant(element, coefficient, row);
    const Sign sign = sign_of(element);
    if (sign == Sign::open) return false;
    const layer::Activation& activation = activation_of(element);
    const double slope = sign == Sign::positive ? 1 : slope_below_zero(activation, element.index);
    row.add(activation.source, element.index, coefficient * Number(slope));
    return true;
  }

  /// Of what is not piecewise linear, only an element with a single value can be expressed.
  bool replace_constant(LayerElement element, const Number& coefficient, Inequality& row) const {
    if (std::holds_alternative<layer::Product>(problem_.network[element.layer].operation)) throw Undecided{};
    const auto [lower, upper] = range_after_curve(layer_of(element), element.index, domain_.pre_activations);
    if (lower != upper || !std::isfinite(lower)) throw Undecided{};
    row.bound = row.bound - coefficient * Number(lower);
    return true;
  }

  const layer::Activation& activation_of(LayerElement neuron) const {
    return std::get<layer::Activation>(problem_.network[neuron.layer].operation);
  }

  const FusedLayer& layer_of(LayerElement neuron) const {
    return problem_.fused.layers[problem_.fused.layer_of[neuron.layer]];
  }

  Sign sign_of(LayerElement neuron) const {
    if (const auto found = assumed_.find(neuron); found != assumed_.end()) return found->second;
    const std::size_t id = layer_of(neuron).offset + neuron.index;
    if (domain_.pre_activations.lower[id] >= 0) return Sign::positive;
    return domain_.pre_activations.upper[id] <= 0 ? Sign::negative : Sign::open;
  }

  Simplex::Range neuron_range(LayerElement neuron) const {
    const auto [lower, upper] = range_after_curve(layer_of(neuron), neuron.index, domain_.pre_activations);
    const auto exactly = [](double end) {
      return std::isfinite(end) ? std::optional(DeltaRational{.real = Number(end)}) : std::nullopt;
    };
    return {.lower = exactly(lower), .upper = exactly(upper)};
  }

  Simplex::Range input_range(std::size_t input) const {
    const InputRange& range = problem_.query.regions[domain_.region].box[input];
    return {.lower = std::max(DeltaRational::lower_bound(range.lower, range.lower_strict),
                              DeltaRational{.real = Number(domain_.inputs.lower[input])}),
            .upper = std::min(DeltaRational::upper_bound(range.upper, range.upper_strict),
                              DeltaRational{.real = Number(domain_.inputs.upper[input])})};
  }

  Point point_of(const std::vector<Number>& solution, const std::map<LayerElement, std::size_t>& columns) const {
    Point point = centre_of(domain_.inputs);
    for (const auto& [element, column] : columns) point[element.index] = solution[column].rounded_down();
    return point;
  }

  const Problem& problem_;
  const Domain& domain_;
  WorkBudget& budget_;
  std::map<LayerElement, Sign> assumed_;
};

double greatest_sum(std::span<const Term> terms, const Relaxation& relaxation, std::size_t fused_layer) {
  double sum = 0;
  for (const Term& term : terms) {
    const double coefficient = term.coefficient.rounded_down();
    sum += (coefficient * relaxation.centre(fused_layer)[term.index]) +
           (std::abs(coefficient) * relaxation.radius(fused_layer)[term.index]);
  }
  return sum;
}

}  // namespace

ExactOutcome decide_exactly(const Problem& problem, Domain& domain, WorkBudget& budget) {
  if (!is_defined(problem.fused, domain.pre_activations)) return {.decided = false};
  ExactOutcome outcome;
  std::erase_if(domain.cases, [&](std::uint32_t index) {
    try {
      auto point = CaseSolver(problem, domain, budget).solve(problem.query.regions[domain.region].cases[index]);
      if (!point) return true;
      outcome.candidates.push_back({.region = domain.region, .case_index = index, .inputs = std::move(*point)});
    } catch (const Undecided&) {
      outcome.decided = false;
    } catch (const Error&) {  // A number grew past the limit on its length.
      outcome.decided = false;
    }
    return false;
  });
  return outcome;
}

bool fails_in_reals(const Problem& problem, const Candidate& candidate, WorkBudget& budget) {
  Domain point{.region = candidate.region,
               .cases = {candidate.case_index},
               .inputs = {.lower = candidate.inputs, .upper = candidate.inputs}};
  Relaxation relaxation(problem.fused);
  Relaxation::reset(problem.fused, point.pre_activations);
  relaxation.set_inputs(point.inputs);
  const std::size_t output = problem.fused.layers.size() - 1;
  for (std::size_t fused_layer = 1; fused_layer <= output; ++fused_layer) {
    relaxation.tighten_by_ibp(fused_layer, relaxation.all(fused_layer), point.pre_activations);
    relaxation.relax(fused_layer, point.pre_activations);
  }
  const auto clearly_met = [&](std::uint32_t index) {
    const Constraint& constraint = problem.query.constraints[index];
    return greatest_sum(constraint.inputs, relaxation, 0) + greatest_sum(constraint.outputs, relaxation, output) <
           constraint.bound.rounded_down();
  };
  const Case& conjunction = problem.query.regions[candidate.region].cases[candidate.case_index];
  if (!std::ranges::all_of(conjunction, clearly_met)) decide_exactly(problem, point, budget);
  return point.proved();
}

}  // namespace nir::verifier
