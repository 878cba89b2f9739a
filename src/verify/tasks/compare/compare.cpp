#include "src/verify/tasks/compare/compare.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include <fmt/format.h>
#include <nir/alignment.hpp>
#include <nir/compare.hpp>
#include <nir/lower.hpp>

#include "src/passes/inlining.hpp"
#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/lower/opaque.hpp"
#include "src/verify/lower/plan.hpp"
#include "src/verify/lower/quantized.hpp"
#include "src/verify/proof/verdict.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/tasks/compare/comparer.hpp"
#include "src/verify/tasks/compare/comparison_state.hpp"
#include "src/verify/tasks/compare/pair_objectives.hpp"
#include "src/verify/tasks/options.hpp"

namespace nir::verifier {
namespace {

void require_fixed_outputs(const Graph& pair) {
  for (const Output& output : pair.outputs()) {
    if (pair.type(output.value).extents()) continue;
    throw Error(Failure::unsupported, "open-shape",
                fmt::format("comparing over a region needs outputs of fixed shapes, but \"{}\" is {}", output.name,
                            to_string(pair.type(output.value))));
  }
}

void check_claims(const ComparisonState& state) {
  if (state.options.at_most && state.options.at_most->sign() < 0) {
    throw Error(Failure::usage, "usage", "the limit on the difference must not be negative");
  }
  if (!state.options.same_class) return;
  const auto is_list = [&](const Output& output) {
    const Extents extents = *state.pair.type(output.value).extents();
    return std::ranges::count_if(extents, [](std::int64_t extent) { return extent > 1; }) == 1 &&
           element_count(extents) > 1;
  };
  if (state.pair.outputs().size() != 2 || !std::ranges::all_of(state.pair.outputs(), is_list)) {
    throw Error(Failure::usage, "usage", "a top class needs a model whose only output is one list of scores");
  }
}

std::optional<Diagnostic> lost_precision(const Graph& graph, const Query& region, const VerifyOptions& options) {
  const auto is_fixed = [&](ValueId output) { return graph.type(output).extents().has_value(); };
  if (!obstacles(graph).empty() || !std::ranges::all_of(graph.output_values(), is_fixed) ||
      lowering::has_quantized_activations(passes::inline_bodies(graph))) {
    return {};
  }
  const lowering::Plan plan = lowering::make_plan(graph);
  // A comparison takes too many routes through a network for the runs of its opaque part to be watched.
  if (plan.inexact_node) return lowering::distrusted_node(plan).or_else([&] { return plan.inexact_node; });
  const Network network = lowering::lower(plan);
  if (!notes_rounding(network)) return {};
  return find_lost_precision(network, fuse(network), region,
                             std::bind_front(typical_sizes, std::cref(region), std::cref(network)), options);
}

Ending work_on(ComparisonState& state) {
  if (halves_are_one(state.pair)) {
    state.sampler.explore(state.region, 1, {}, state.deadline);
    for (MaximumLedger* ledger : {&state.difference, &state.class_change}) {
      *ledger = MaximumLedger(zero_if_identical(state.pair), *ledger);
      ledger->tighten(MaximumLedger::Effort::quick);
    }
    state.publish_new_bound();
    return Ending::done;
  }
  state.sampler.explore(state.region, tuning::sampling::first_runs, Seconds(tuning::sampling::first_seconds),
                        state.deadline);
  state.publish();
  if (const std::vector<Diagnostic> found = obstacles(state.pair); !found.empty()) {
    state.reason = "a model cannot be verified: " + to_string(found.front());
    state.sampler.explore(state.region, tuning::sampling::runs_without_a_proof,
                          Seconds(tuning::sampling::seconds_without_a_proof), state.deadline);
    return Ending::gave_up;
  }
  const Network network = lower(state.pair, {.arithmetic = *state.options.search.arithmetic});
  state.arithmetic = network.arithmetic();
  PairObjectives objectives(state.pair, network, state.region, state.deadline);
  return run_comparison(state, objectives);
}

}  // namespace

Comparison compare_graphs(const Graph& first, const Graph& other, const Query& region, const CompareOptions& options) {
  require_region(first, region);
  // Only here, since a runtime would rewrite a model together with the Transposes that this adds.
  const Graph second = align(first, other).second;
  const Deadline deadline(with_implied_options(options.search));
  std::optional<Diagnostic> lost;
  for (const Graph* graph : {&first, &second}) {
    if (!lost && !options.search.arithmetic) lost = lost_precision(*graph, region, deadline.rest());
  }
  CompareOptions own = options;
  own.search = deadline.rest();
  own.search.arithmetic = options.search.arithmetic.value_or(lost ? Arithmetic::float32 : Arithmetic::real);
  ComparisonState state(first, second, region, own);
  state.lost_precision = lost;
  require_fixed_outputs(state.pair);
  check_claims(state);
  const Ending ending = work_on(state);
  if (ending != Ending::gave_up) state.reason.clear();
  if (std::isinf(state.proved()) && std::isfinite(state.observed())) {
    const lowering::Plan plan = lowering::make_plan(state.pair, *own.search.arithmetic);
    if (!plan.opaque_nodes.empty()) {
      state.reason = "a model cannot be bounded: " +
                     to_string(lowering::distrusted_node(plan).value_or(plan.opaque_nodes.front()));
    }
  }
  Comparison comparison = state.result();
  comparison.identical = halves_are_one(state.pair);
  const bool cut_short = ending == Ending::timed_out || (ending == Ending::gave_up && state.deadline.stopped());
  comparison.finished = !cut_short || comparison.verdict == Verdict::sat;
  if (comparison.verdict && comparison.verdict != Verdict::sat && !cut_short) {
    comparison.verdict = state.proved_verdict();
    if (!is_unsat(*comparison.verdict) && comparison.reason.empty()) {
      comparison.reason = "a claim could be neither proved nor refuted";
    }
  }
  return comparison;
}

}  // namespace nir::verifier
