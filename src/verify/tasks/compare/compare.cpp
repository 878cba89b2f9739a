#include "src/verify/tasks/compare/compare.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/compare.hpp>
#include <nir/lower.hpp>

#include "src/passes/inlining.hpp"
#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/lower/plan.hpp"
#include "src/verify/lower/quantized.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/reduce/differential.hpp"
#include "src/verify/search/bracket.hpp"
#include "src/verify/tasks/compare/cell_search.hpp"
#include "src/verify/tasks/compare/claims.hpp"
#include "src/verify/tasks/compare/comparison_state.hpp"
#include "src/verify/tasks/compare/halving.hpp"
#include "src/verify/tasks/options.hpp"
#include "src/verify/tasks/prepared_model.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t first_runs = 256;
constexpr std::size_t runs_without_a_proof = 20'000;

void require_fixed_outputs(const Graph& pair) {
  for (const Output& output : pair.outputs()) {
    if (pair.type(output.value).extents()) continue;
    throw Error(Failure::unsupported, "open-shape",
                fmt::format("comparing over a region needs outputs of fixed shapes, but \"{}\" is {}", output.name,
                            to_string(pair.type(output.value))));
  }
}

bool halves_are_one(const Graph& pair) {
  const std::vector<ValueId> outputs = pair.output_values();
  const std::size_t half = outputs.size() / 2;
  return std::ranges::equal(std::span(outputs).first(half), std::span(outputs).last(half));
}

/// Works on the two models as one network: first its bounds, and then the search, one threshold at a time.
class Comparer {
 public:
  Comparer(ComparisonState& state, const Network& network)
      : state_(state), network_(network), prepared_(state.pair, network) {}

  /// Returns `unsat` if the claims hold or, without any, if the bounds have met.
  Verdict run() {
    prepared_.check_lowering(state_.region, state_.deadline.token());
    bound_at_once();
    if (is_refuted()) return Verdict::sat;
    if (!state_.options.at_most && !state_.options.same_class) return measure();
    const Verdict limit = state_.limit_holds() ? Verdict::unsat : decide_limit();
    if (!state_.options.same_class || is_refuted()) return limit;
    const Verdict classes = decide_classes();
    return classes == Verdict::unsat ? limit : classes;
  }

 private:
  bool is_refuted() const { return state_.result().verdict == Verdict::sat; }

  BoundsOptions bounds_options() const {
    return {.threads = state_.options.search.threads, .stop = state_.deadline.token()};
  }

  void bound_at_once() {
    const std::size_t size = network_.output_size() / 2;
    differences_ = {.lower = std::vector(size, -infinity), .upper = std::vector(size, infinity)};
    if (is_refuted()) return;
    tighten_differences([&](const Box& box) {
      return relax_differentially(network_, box, bounds_options()).transform([&](Network relaxed) {
        return bound_difference(std::move(relaxed), box, bounds_options());
      });
    });
    if (state_.proved() <= state_.observed()) return;
    tighten_differences(
        [&](const Box& box) { return std::optional(bound_difference(network_, box, bounds_options())); });
  }

  void tighten_differences(auto&& bound) {
    const std::size_t size = differences_.lower.size();
    Box hull{.lower = std::vector(size, infinity), .upper = std::vector(size, -infinity)};
    for (const Region& region : state_.region.regions) {
      Box inputs;
      enclose(region, inputs);
      const bool too_late = state_.deadline.expired() && &region != state_.region.regions.data();
      const std::optional<Box> box = too_late ? std::nullopt : bound(inputs);
      if (!box) return;
      widen(hull, *box);
    }
    for (std::size_t i = 0; i < size; ++i) {
      differences_.lower[i] = std::max(differences_.lower[i], hull.lower[i]);
      differences_.upper[i] = std::min(differences_.upper[i], hull.upper[i]);
    }
    state_.prove(largest_magnitude(differences_));
  }

  CellSearch* cells() {
    if (!std::exchange(looked_for_cells_, true)) cells_ = CellSearch::make(state_);
    return cells_.get();
  }

  Verdict ask(const Query& query, std::optional<Seconds> time_budget) {
    const VerifyResult answer = prepared_.verify(query, state_.deadline.slice(time_budget));
    if (answer.witness) {
      state_.sampler.run(answer.witness->inputs);
      state_.publish();
    }
    if (answer.verdict == Verdict::unknown) state_.reason = answer.reason;
    return answer.verdict;
  }

  Verdict measure() {
    Bracket bracket({.tolerance = ComparisonState::tolerance,
                     .resolution = state_.resolution(),
                     .first_guess = 0x1p30 * state_.resolution(),
                     .lean = 0.25});
    while (true) {
      bracket.raise(state_.observed());
      bracket.lower(state_.proved());
      if (bracket.met()) return Verdict::unsat;
      if (state_.deadline.expired()) return Verdict::timed_out;
      if (CellSearch* search = cells()) return search->bound();
      const std::optional<double> threshold = bracket.next();
      if (!threshold) return halve_boxes(state_, network_);
      const Verdict verdict = ask(exceeding(state_.region, differences_, Number(*threshold)), bracket.time_budget());
      if (verdict == Verdict::unsat) {
        state_.prove(*threshold);
      } else if (verdict == Verdict::sat) {
        bracket.raise(*threshold);
      } else {
        bracket.leave_open(*threshold, verdict);
      }
    }
  }

  Verdict decide_limit() {
    if (CellSearch* search = cells()) return search->bound();
    const Number& limit = *state_.options.at_most;
    const Verdict verdict = ask(exceeding(state_.region, differences_, limit), std::nullopt);
    if (verdict == Verdict::unsat) state_.prove(limit.rounded_up());
    return verdict == Verdict::unknown ? halve_boxes(state_, network_) : verdict;
  }

  Verdict decide_classes() {
    if (const std::optional<Verdict> verdict = cells() ? cells()->decide_classes() : std::nullopt) return *verdict;
    return ask(changing_class(state_.region, compute_bounds(network_, state_.region, bounds_options()).output), {});
  }

  ComparisonState& state_;
  const Network& network_;
  PreparedGraph prepared_;
  Box differences_;  // Proved ranges of the first model's outputs less the second's.
  bool looked_for_cells_ = false;
  std::unique_ptr<CellSearch> cells_;
};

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
  const Network network = lower(graph);
  if (!notes_rounding(network)) return {};
  return find_lost_precision(network, fuse(network), region,
                             std::bind_front(typical_sizes, std::cref(region), std::cref(network)), options);
}

Verdict work_on(ComparisonState& state) {
  if (halves_are_one(state.pair)) {
    state.sampler.explore(state.region, 1, {}, state.deadline);
    state.prove(0);
    return Verdict::unsat;
  }
  state.sampler.explore(state.region, first_runs, Seconds(0.25), state.deadline);
  state.publish();
  if (const std::vector<Diagnostic> found = obstacles(state.pair); !found.empty()) {
    state.reason = "a model cannot be verified: " + to_string(found.front());
    state.sampler.explore(state.region, runs_without_a_proof, Seconds(5), state.deadline);
    return Verdict::unknown;
  }
  const Network network = lower(state.pair, {.arithmetic = *state.options.search.arithmetic});
  state.arithmetic = network.arithmetic();
  return Comparer(state, network).run();
}

}  // namespace

Comparison compare_graphs(const Graph& first, const Graph& second, const Query& region, const CompareOptions& options) {
  require_region(first, region);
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
  const Verdict outcome = work_on(state);
  if (outcome != Verdict::unknown) state.reason.clear();
  if (std::isinf(state.proved()) && std::isfinite(state.observed())) {
    const std::vector<Diagnostic> opaque = lowering::make_plan(state.pair, *own.search.arithmetic).opaque_nodes;
    if (!opaque.empty()) state.reason = "a model cannot be bounded: " + to_string(opaque.front());
  }
  Comparison comparison = state.result();
  comparison.identical = halves_are_one(state.pair);
  const bool cut_short = outcome == Verdict::timed_out || (outcome == Verdict::unknown && state.deadline.stopped());
  comparison.finished = !cut_short || comparison.verdict == Verdict::sat;
  if (comparison.verdict && comparison.verdict != Verdict::sat && !cut_short) {
    comparison.verdict = outcome == Verdict::unsat ? Verdict::unsat : Verdict::unknown;
    if (outcome != Verdict::unsat && comparison.reason.empty()) {
      comparison.reason = "a claim could be neither proved nor refuted";
    }
  }
  return comparison;
}

}  // namespace nir::verifier
