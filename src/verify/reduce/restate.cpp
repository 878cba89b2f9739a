#include "src/verify/reduce/restate.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "src/verify/attack/replay.hpp"
#include "src/verify/bounds/grid.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/proof/verdict.hpp"

namespace nir::verifier {
namespace {

/// Pairs of inputs of which each is at most the other, throughout the query.
std::vector<IndexPair> equal_inputs(const Query& query) {
  std::set<IndexPair> at_most;
  for (const Constraint* constraint : constraints_of_every_case(query)) {
    if (constraint->inputs.size() != 2 || !constraint->outputs.empty() || constraint->bound.sign() != 0) continue;
    const Term& first = constraint->inputs.front();
    const Term& second = constraint->inputs.back();
    if (first.coefficient != -second.coefficient) continue;
    at_most.insert(first.coefficient.sign() > 0 ? IndexPair(first.index, second.index)
                                                : IndexPair(second.index, first.index));
  }
  const auto is_mutual = [&](const IndexPair& pair) { return at_most.contains({pair.second, pair.first}); };
  return {std::from_range, at_most | std::views::filter(is_mutual)};
}

std::vector<Term> renumbered(std::span<const Term> terms, std::span<const std::uint32_t> index_of) {
  std::map<std::uint32_t, Number> sums;
  for (const Term& term : terms) sums[index_of[term.index]] = sums[index_of[term.index]] + term.coefficient;
  std::vector<Term> result;
  for (const auto& [index, coefficient] : sums) {
    if (coefficient.sign() != 0) result.push_back({.index = index, .coefficient = coefficient});
  }
  return result;
}

/// A run rounds the products, so each moves its constraints by the most that this can come to. Products that cannot
/// overflow have no more than 1,021 factors.
std::vector<Term> charged(std::vector<Term> terms, const RestatedGraph& restated) {
  const Number share(0x1p-42);
  std::vector<Term> charges;
  for (const auto& [index, coefficient] : terms) {
    const auto magnitude = restated.magnitude_of.find(index);
    if (magnitude == restated.magnitude_of.end()) continue;
    charges.push_back(
        {.index = magnitude->second, .coefficient = coefficient * (coefficient.sign() > 0 ? -share : share)});
  }
  terms.append_range(charges);
  std::ranges::sort(terms, {}, &Term::index);
  return terms;
}

/// A constraint whose terms have cancelled is true or false by itself. Nothing if that or the box leaves no case.
std::optional<Region> restate_region(const Region& region, const RestatedGraph& restated, const Query& query) {
  Region result{.box = std::vector<InputRange>(query.input_size())};
  for (const auto& [range, index] : std::views::zip(region.box, restated.input_of)) result.box[index] = range;
  for (const auto& [range, index] : std::views::zip(region.box, restated.input_of)) {
    if (!intersect(result.box[index], range)) return {};
  }
  const auto has_cancelled = [&](std::uint32_t index) {
    return query.constraints[index].inputs.empty() && query.constraints[index].outputs.empty();
  };
  const auto is_false = [&](std::uint32_t index) {
    const Constraint& constraint = query.constraints[index];
    return has_cancelled(index) && constraint.bound.sign() < (constraint.strict ? 1 : 0);
  };
  for (const Case& conjunction : region.cases) {
    if (std::ranges::none_of(conjunction, is_false)) {
      std::erase_if(result.cases.emplace_back(conjunction), has_cancelled);
    }
  }
  return result.cases.empty() ? std::nullopt : std::optional(std::move(result));
}

/// The inputs that take whole values without having an integer type, if that type holds every one in their range.
std::vector<std::uint32_t> untyped_integers(const Graph& graph, const Query& query) {
  const auto is_boolean = [&](ValueId input) { return graph.type(input).element == ElementType::boolean; };
  if (query.integers.empty() && std::ranges::none_of(graph.inputs(), is_boolean)) return {};
  std::vector<std::uint32_t> found;
  const std::vector<ElementType> types = input_types(graph);
  for (std::size_t input = 0; input < types.size(); ++input) {
    const ElementType type = types[input];
    const auto is_exact = [&](const Region& region) {
      const double size =
          std::floor(std::max(-region.box[input].lower.rounded_down(), region.box[input].upper.rounded_up()));
      return size < 0x1p52 && Grid(type).at_or_above(size + 0.5) <= size + 1;
    };
    if (type == ElementType::boolean || (is_float(type) && std::ranges::binary_search(query.integers, input) &&
                                         std::ranges::all_of(query.regions, is_exact))) {
      found.push_back(static_cast<std::uint32_t>(input));
    }
  }
  return found;
}

/// Of two axes that have become one, the second is left out, which only makes the ball larger.
Ball renumbered(Ball ball, std::span<const std::uint32_t> index_of) {
  for (Ball::Axis& axis : ball.axes) axis.input = index_of[axis.input];
  std::ranges::sort(ball.axes, {}, &Ball::Axis::input);
  ball.axes.erase(std::ranges::unique(ball.axes, {}, &Ball::Axis::input).begin(), ball.axes.end());
  return ball;
}

std::vector<QueryTensor> tensors_for(const Graph& graph, std::span<const ValueId> values) {
  std::vector<QueryTensor> tensors;
  for (const ValueId value : values) {
    tensors.push_back({.name = graph.name(value), .shape = graph.type(value).extents().value()});
  }
  return tensors;
}

void carry_back(Witness& witness, const Restatement& restatement, const Query& original) {
  const std::vector<double> inputs = std::exchange(witness.inputs, {});
  const std::vector<std::size_t> nearest = std::exchange(witness.nearest_inputs, {});
  for (const std::uint32_t index : restatement.input_of) {
    if (std::ranges::binary_search(nearest, index)) witness.nearest_inputs.push_back(witness.inputs.size());
    witness.inputs.push_back(inputs[index]);
  }
  witness.outputs.resize(original.output_size());
}

}  // namespace

std::vector<const Constraint*> constraints_of_every_case(const Query& query) {
  std::size_t cases = 0;
  std::vector<std::size_t> streaks(query.constraints.size());  // How many cases, from the first on, have each.
  for (const Region& region : query.regions) {
    for (const Case& conjunction : region.cases) {
      for (const std::uint32_t index : conjunction) streaks[index] += streaks[index] == cases ? 1 : 0;
      ++cases;
    }
  }
  std::vector<const Constraint*> common;
  for (const auto& [constraint, streak] : std::views::zip(query.constraints, streaks)) {
    if (streak == cases) common.push_back(&constraint);
  }
  return common;
}

std::optional<Restatement> restate(const Graph& graph, const Query& query, ProofBy proof) {
  const std::vector<IndexPair> equal = equal_inputs(query);
  const std::vector<std::uint32_t> integers = untyped_integers(graph, query);
  const bool only_ties = query.products.empty() && integers.empty();
  if (equal.empty() && only_ties) return {};
  const RestatedGraph restated = restate_graph(graph, equal, query.products, proof, integers);
  Query result{.version = query.version,
               .inputs = tensors_for(restated.graph, restated.graph.inputs()),
               .outputs = tensors_for(restated.graph, restated.graph.output_values())};
  if (result.input_size() == restated.input_of.size() && only_ties) return {};  // Their types differ.
  if (query.ball) result.ball = renumbered(*query.ball, restated.input_of);
  for (const Constraint& constraint : query.constraints) {
    result.constraints.push_back({.inputs = renumbered(constraint.inputs, restated.input_of),
                                  .outputs = charged(renumbered(constraint.outputs, restated.output_of), restated),
                                  .bound = constraint.bound,
                                  .strict = constraint.strict});
  }
  for (const Region& region : query.regions) {
    if (std::optional<Region> kept = restate_region(region, restated, result)) {
      result.regions.push_back(*std::move(kept));
    }
  }
  return Restatement{.graph = restated.graph,
                     .query = std::move(result),
                     .input_of = restated.input_of,
                     .may_overflow = restated.may_overflow};
}

bool holds_exactly(const Query& query, const Witness& witness) {
  return is_admitted(query, witness.inputs, witness.outputs) &&
         std::ranges::any_of(query.regions, [&](const Region& region) {
           const auto is_inside = [&](std::size_t i) {
             InputRange point{.lower = Number(witness.inputs[i]), .upper = Number(witness.inputs[i])};
             return intersect(point, region.box[i]) || std::ranges::binary_search(witness.nearest_inputs, i);
           };
           return std::ranges::all_of(std::views::iota(0UZ, region.box.size()), is_inside) &&
                  std::ranges::any_of(region.cases, [&](const Case& all) {
                    return meets(query, all, witness.inputs, witness.outputs);
                  });
         });
}

// The graph multiplies in float64, which rounds. A witness must also hold with the exact products.
VerifyResult carry_back(VerifyResult result, const Restatement& restatement, const Query& original) {
  if (result.suspect) carry_back(*result.suspect, restatement, original);
  if (result.standing && !result.standing->closest_inputs.empty()) {
    const std::vector<double> own = std::exchange(result.standing->closest_inputs, {});
    for (const std::uint32_t index : restatement.input_of) result.standing->closest_inputs.push_back(own[index]);
  }
  if (is_unsat(result.verdict) && restatement.may_overflow) {
    result.verdict = Verdict::unknown;
    result.reason = "a product in the query may leave the range of float64, in which the model's runs were judged";
  }
  if (!result.witness) return result;
  carry_back(*result.witness, restatement, original);
  if (!original.products.empty() && !holds_exactly(original, *result.witness)) {
    result.verdict = Verdict::unknown;
    result.witness.reset();
    result.reason = "the counterexample that was found holds only if the query's products are rounded";
  }
  return result;
}

}  // namespace nir::verifier
