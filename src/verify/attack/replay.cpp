#include "src/verify/attack/replay.hpp"

#include <algorithm>
#include <cmath>

#include "src/verify/bounds/grid.hpp"
#include "src/verify/network/traversal.hpp"

namespace nir::verifier {
namespace {

/// Fills in the inputs. False if a range has no value of its type within a rounding of it.
bool place_inputs(const Runnable& model, const Region& region, const Candidate& candidate, Witness& witness) {
  for (std::size_t i = 0; i < region.box.size(); ++i) {
    const Grid grid(model.input_types[i]);
    const std::optional<Grid::Run> inside = grid.inside(region.box[i]);
    const double nearest = grid.nearest(candidate.inputs[i]);
    if (!inside) {
      if (is_integer(model.input_types[i]) || std::abs(candidate.inputs[i]) > grid.highest()) return false;
      witness.nearest_inputs.push_back(i);
    }
    witness.inputs.push_back(inside ? std::clamp(nearest, inside->first, inside->last) : nearest);
  }
  return true;
}

/// An output, or past the outputs a product. Nothing if it is not finite.
std::optional<Number> exact_output(const Query& query, std::uint32_t index, std::span<const double> inputs,
                                   std::span<const double> outputs) {
  if (index < outputs.size()) {
    return std::isfinite(outputs[index]) ? std::optional(Number(outputs[index])) : std::nullopt;
  }
  const Monomial& monomial = query.products.at(index - outputs.size());
  Number product(1.0);
  for (const std::uint32_t factor : monomial.inputs) product = product * Number(inputs[factor]);
  for (const std::uint32_t factor : monomial.outputs) {
    if (!std::isfinite(outputs[factor])) return {};
    product = product * Number(outputs[factor]);
  }
  return product;
}

bool holds(const Query& query, const Constraint& constraint, std::span<const double> inputs,
           std::span<const double> outputs) {
  Number sum;
  for (const Term& term : constraint.inputs) sum = sum + term.coefficient * Number(inputs[term.index]);
  for (const Term& term : constraint.outputs) {
    const std::optional<Number> value = exact_output(query, term.index, inputs, outputs);
    if (!value) return false;
    sum = sum + term.coefficient * *value;
  }
  return constraint.strict ? sum < constraint.bound : sum <= constraint.bound;
}

}  // namespace

bool meets(const Query& query, const Case& conjunction, std::span<const double> inputs,
           std::span<const double> outputs) {
  return std::ranges::all_of(
      conjunction, [&](std::uint32_t index) { return holds(query, query.constraints[index], inputs, outputs); });
}

bool meets(const Query& query, const Alternative& alternative, std::span<const double> inputs,
           std::span<const double> outputs) {
  return std::ranges::all_of(alternative.bounds,
                             [&](const Constraint& bound) { return holds(query, bound, inputs, outputs); }) &&
         meets(query, alternative.constraints, inputs, outputs);
}

bool is_admitted(const Query& query, std::span<const double> inputs, std::span<const double> outputs) {
  const auto is_whole = [&](std::uint32_t input) { return inputs[input] == std::floor(inputs[input]); };
  const auto is_met = [&](const Choice& choice) {
    return std::ranges::any_of(choice, [&](const Alternative& own) { return meets(query, own, inputs, outputs); });
  };
  return (!query.ball || query.ball->contains(inputs)) && std::ranges::all_of(query.integers, is_whole) &&
         std::ranges::all_of(query.choices, is_met);
}

namespace {

/// For a counterexample to any of these cases of the candidate's region.
std::optional<Witness> replay(const Query& query, const Network& network, const Runnable& model,
                              const Candidate& candidate, std::span<const Case> cases, Origin origin) {
  const Region& region = query.regions[candidate.region];
  const auto case_holds = [&](std::span<const double> inputs, std::span<const double> outputs) {
    return std::ranges::any_of(cases,
                               [&](const Case& conjunction) { return meets(query, conjunction, inputs, outputs); });
  };
  const auto holds_in_float64 = [&](std::span<const double> inputs) {
    return case_holds(inputs, model.quantized ? model.run(inputs) : outputs_at(network, inputs));
  };

  Witness witness;
  if (!place_inputs(model, region, candidate, witness)) return {};
  witness.outputs = model.run(witness.inputs);
  if (!case_holds(witness.inputs, witness.outputs) || !is_admitted(query, witness.inputs, witness.outputs)) return {};
  witness.holds_in_float64 = model.quantized || holds_in_float64(witness.inputs);
  if (witness.nearest_inputs.empty() || origin == Origin::exact_solution) return witness;

  // Leaving the region must not be what makes it a counterexample, so it has to hold at both ends of those ranges too.
  std::vector<double> low = witness.inputs;
  std::vector<double> high = witness.inputs;
  for (const std::size_t i : witness.nearest_inputs) {
    low[i] = region.box[i].lower.rounded_down();
    high[i] = region.box[i].upper.rounded_up();
  }
  if (!holds_in_float64(low) || !holds_in_float64(high)) return {};
  return witness;
}

}  // namespace

std::optional<Witness> replay(const Problem& problem, const Runnable& model, const Candidate& candidate,
                              Origin origin) {
  const Case& conjunction = problem.query.regions[candidate.region].cases[candidate.case_index];
  return replay(problem.query, problem.network, model, candidate, {&conjunction, 1}, origin);
}

std::optional<Witness> replay_any_case(const Query& query, const Network& network, const Runnable& model,
                                       const Candidate& candidate) {
  return replay(query, network, model, candidate, query.regions[candidate.region].cases, Origin::search);
}

}  // namespace nir::verifier
