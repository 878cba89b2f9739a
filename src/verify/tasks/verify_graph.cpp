#include "src/verify/tasks/verify_graph.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <stop_token>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/lower/plan.hpp"
#include "src/verify/lower/unfolding.hpp"
#include "src/verify/network/traversal.hpp"
#include "src/verify/proof/verdict.hpp"
#include "src/verify/reduce/cells.hpp"
#include "src/verify/reduce/differential_cases.hpp"
#include "src/verify/reduce/float32/float_query.hpp"
#include "src/verify/reduce/restate.hpp"
#include "src/verify/reduce/tree_cases.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/resources/memory.hpp"
#include "src/verify/search/tactics/margin_probe.hpp"
#include "src/verify/tasks/code_search.hpp"
#include "src/verify/tasks/dynamic_quantization.hpp"
#include "src/verify/tasks/escalation.hpp"
#include "src/verify/tasks/first_look.hpp"
#include "src/verify/tasks/shortcuts.hpp"
#include "src/verify/tasks/solve.hpp"
#include "src/verify/tasks/watched_network.hpp"

namespace nir::verifier {
namespace {

/// By default, the runs of the nodes that cannot be bounded count only if their rounding is ordinary noise.
VerifyResult solve_opaque(const PreparedGraph& model, const Query& query, const Runnable& runs,
                          const VerifyOptions& options) {
  if (options.arithmetic) return solve(model.simplified_problem(query), runs, options);
  const Deadline deadline(options);
  const WatchedNetwork watched(model.graph(), {.arithmetic = model.network().arithmetic()});
  const PreparedGraph own(model.graph(), watched.network());
  return watched.reviewed(solve(own.problem(query), runs, deadline.rest()), query);
}

/// Gives up once a point is found at which the noise alone prevents a proof.
VerifyResult solve_noisy(const Problem& problem, const Runnable& runs, const VerifyOptions& options,
                         const std::stop_source& hopeless = {}) {
  return solve(problem, runs, options,
               [&](const TacticContext& context) { return make_margin_probe(context, hopeless); });
}

VerifyResult search_in_float32(const PreparedGraph& model, const Query& query, const Runnable& runs,
                               const VerifyOptions& options) {
  const Deadline deadline(options);
  const PreparedGraph& rounded = model.in_float32();
  // At a jump no single point can be bounded, while the values on both sides can be run.
  const Problem problem = rounded.problem(query);
  return problem.fused.has_opaque_layer() ? solve_opaque(rounded, query, runs, deadline.rest())
                                          : solve_noisy(problem, runs, deadline.rest());
}

VerifyResult search_floats(const PreparedGraph& model, const Query& query, const Runnable& runs,
                           const Deadline& deadline) {
  forward::LayerRanges ranges;
  if (auto result = take_first_look(model.network(), query, runs, deadline.rest(), ranges)) return *std::move(result);
  require_memory(least_bytes_to_search(model.network()), deadline.rest().memory);
  Handover handover;
  KnownBounds known;
  const auto with_ranges = [&](Problem problem) {
    const bool are_by_crown = !handover.ranges.empty();
    const forward::LayerRanges& best = are_by_crown ? handover.ranges : ranges;
    if (best.empty() || problem.written != nullptr) return problem;
    known = {.z = forward::pre_activations_from(best, problem.network, problem.fused), .are_by_crown = are_by_crown};
    problem.known = &known;
    return problem;
  };
  const auto search_in = [&](Arithmetic arithmetic, const VerifyOptions& options) {
    if (arithmetic != Arithmetic::real) return search_in_float32(model, query, runs, options);
    if (has_opaque_layer(model.network())) return solve_opaque(model, query, runs, options);
    const Deadline own(options);
    const Problem problem = with_ranges(model.simplified_problem(query));
    return solve(problem, runs, own.rest(), handover);
  };
  const auto with_noise = [&](const VerifyOptions& options) {
    if (!handover.noisy) return VerifyResult();
    const Deadline own(options);
    const FusedNetwork fused = fuse(*handover.noisy);
    // A search in float32 follows, so this one need not go on to look for a counterexample.
    std::stop_source hopeless;
    const std::stop_callback on_stop(options.stop, [&] { hopeless.request_stop(); });
    const Problem problem = with_ranges({.query = query, .network = *handover.noisy, .fused = fused});
    VerifyOptions rest = own.rest();
    rest.stop = hopeless.get_token();
    return solve_noisy(problem, runs, rest, hopeless);
  };
  return search_with_escalation(search_in, deadline, with_noise);
}

/// Whether the reductions that hold only over the reals apply. A proof file has no step for them.
bool is_over_reals(const PreparedGraph& model, Arithmetic covered, const Deadline& deadline) {
  return covered == Arithmetic::real && !deadline.rest().proof && !has_opaque_layer(model.network());
}

/// One search, whose proof covers this arithmetic.
VerifyResult decide(const PreparedGraph& model, const Query& query, Arithmetic covered, const Deadline& deadline) {
  const bool trusts_runs = covered != Arithmetic::real || has_opaque_layer(model.network());
  if (std::optional restated =
          restate(model.graph(), query, trusts_runs ? ProofBy::bounds_and_runs : ProofBy::bounds)) {
    const PreparedGraph simpler(restated->graph);
    // A proof file has no step for differential bounds.
    const bool wants_file = covered == Arithmetic::real && deadline.rest().proof;
    if (query.networks.size() > 1 && !wants_file && simpler.network().arithmetic() == covered &&
        !loses_precision(simpler.problem(restated->query), deadline.rest())) {
      drop_cases_refuted_differentially(restated->query, simpler.network(), deadline.rest());
    }
    return carry_back(decide(simpler, restated->query, covered, deadline), *restated, query);
  }
  const Runnable runs = model.runnable();
  if (std::optional<Cells> cells = in_cells(model.graph(), query)) {
    drop_cells_refuted_by_leaves(*cells, deadline.token());
    VerifyResult found = decide(PreparedGraph(cells->graph), cells->query, covered, deadline);
    found.standing.reset();
    if (std::optional<VerifyResult> result = carry_back(std::move(found), *cells, query, runs)) return *result;
  }
  if (const std::optional<Graph> floats = without_dynamic_quantization(model.graph())) {
    return attack_through(*floats, query, runs, deadline);
  }
  if (runs.quantized || std::ranges::any_of(runs.input_types, is_integer)) {
    const auto search_in = [&](Arithmetic arithmetic, const VerifyOptions& options) {
      return search_codes(model.graph(), model.problem(query), arithmetic, options);
    };
    return covered == Arithmetic::real ? search_with_escalation(search_in, deadline)
                                       : search_in(covered, deadline.rest());
  }
  if (covered == Arithmetic::float32) return search_in_float32(model, query, runs, deadline.rest());
  if (is_over_reals(model, covered, deadline)) {
    const auto search = [&](const PreparedGraph& own, const Query& straight) {
      return search_floats(own, straight, own.runnable(), deadline);
    };
    if (std::optional<VerifyResult> result = decide_along_bands(model, query, deadline, search)) {
      return *std::move(result);
    }
  }
  const std::optional<PreparedGraph::Scores> scores = model.without_final_layer(query);
  if (!scores) return search_floats(model, query, runs, deadline);
  if (!scores->query) return search_floats(scores->model, query, runs, deadline);
  VerifyResult result = search_floats(scores->model, *scores->query, scores->model.runnable(), deadline);
  if (result.witness) result.witness->outputs = runs.run(result.witness->inputs);
  return result;
}

/// A witness may hold only while the query's own literals and sums are exact. Then another is needed.
VerifyResult clear_of_rounding(VerifyResult found, const PreparedGraph& model, const Query& query,
                               const Deadline& deadline) {
  if (!declares_floats(query) || holds_with_rounding(query, *found.witness)) return found;
  const Query narrowed = narrowed_by_rounding(query, *found.witness);
  VerifyResult other = decide(model, narrowed, model.network().arithmetic(), deadline);
  if (other.witness ? holds_with_rounding(query, *other.witness) : !is_unsat(other.verdict)) {
    return other;
  }
  other.verdict = Verdict::unknown;
  other.witness.reset();
  other.reason = "it has counterexamples, but none was found that holds once the query's literals and sums are rounded";
  return other;
}

/// For a query that has been proved in the model's usual arithmetic.
VerifyResult decide_in_float32(const PreparedGraph& model, const Query& query, const Deadline& deadline) {
  if (const lowering::Plan plan = lowering::make_plan(model.graph(), Arithmetic::float32); plan.inexact_node) {
    const Diagnostic& first = plan.opaque_nodes.front();
    return {.reason =
                to_string(first) + (plan.inexact_node->node == first.node ? "" : "; " + to_string(*plan.inexact_node))};
  }
  const std::optional<Query> rounded = widened_by_rounding(query, model.graph(), deadline.token());
  if (!rounded) return {.reason = "nir has no bound on how far the query's own arithmetic may move its region"};
  VerifyResult result = decide(model, *rounded, Arithmetic::float32, deadline);
  if (result.witness && !holds_with_rounding(query, *result.witness)) {
    result.verdict = Verdict::unknown;
    result.witness.reset();
    result.reason = "it fails if the query's own literals and sums are rounded";
  }
  return result;
}

/// For a result with a witness, which the query's own float types may have to confirm.
VerifyResult as_the_options_want(VerifyResult found, const PreparedGraph& model, const Query& query,
                                 const VerifyOptions& options, const Deadline& deadline) {
  if (options.require_float32_query) {
    return clear_of_rounding(std::move(found), model, read_in_float32(query), deadline);
  }
  if (wants_float32(query, options)) return clear_of_rounding(std::move(found), model, query, deadline);
  if (!declares_floats(query)) return found;
  // Any witness answers the question, but one that those types confirm is worth as long again.
  const Deadline briefly(deadline.slice(std::max(deadline.elapsed(), Seconds(0.1))));
  VerifyResult better = clear_of_rounding(found, model, query, briefly);
  return better.witness ? std::move(better) : std::move(found);
}

void name_the_obstacle(const PreparedGraph& model, VerifyResult& result) {
  if (const std::optional<Diagnostic> node = distrusted_node(model.graph(), model.network())) {
    result.reason = to_string(*node) + (result.reason.empty() ? "" : "; " + result.reason);
  } else if (result.verdict == Verdict::unknown && has_opaque_layer(model.network())) {
    const std::vector<Diagnostic> opaque =
        lowering::make_plan(lowering::unfolded(model.graph()), model.network().arithmetic()).opaque_nodes;
    if (!opaque.empty() && !result.reason.contains(opaque.front().node)) {
      result.reason += "; " + to_string(opaque.front());
    }
  }
}

}  // namespace

bool wants_float32(const Query& query, const VerifyOptions& options) {
  return options.arithmetic ? options.arithmetic == Arithmetic::float32 : declares_floats(query);
}

VerifyResult verify_graph(const PreparedGraph& model, const Query& query, const VerifyOptions& options) {
  const bool wants_float32 = verifier::wants_float32(query, options);
  VerifyOptions own = options;
  if (wants_float32) {
    own.arithmetic = Arithmetic::float32;
    own.proof = false;
  }
  const Deadline deadline(own);
  check_fit(query, model.network());
  const Arithmetic usual = model.network().arithmetic();
  Shortcut shortcut = is_over_reals(model, usual, deadline) ? take_shortcuts(model, query, deadline) : Shortcut();
  VerifyResult first = shortcut.found ? *std::move(shortcut.found)
                                      : decide(model, shortcut.left ? *shortcut.left : query, usual, deadline);
  if (first.witness) first = as_the_options_want(std::move(first), model, query, options, deadline);
  first.arithmetic = std::max(first.arithmetic, usual);
  if (is_unsat(first.verdict) && usual == Arithmetic::real && has_opaque_layer(model.network())) {
    first.reason = fmt::format(
        "no input in the region has the queried behaviour, in {} arithmetic but for the nodes that cannot be "
        "bounded, which were run on every value that reaches them",
        to_string(first.arithmetic));
  }
  if (!first.witness && !is_unsat(first.verdict)) name_the_obstacle(model, first);
  if (!wants_float32 || usual == Arithmetic::float32) return first;

  const std::string where = usual == Arithmetic::real ? "over the reals" : "in the model's quantized arithmetic";
  if (first.verdict == Verdict::unknown) {
    first.reason = "the property is proved neither " + where + " nor for float32: " + first.reason;
  }
  if (!first.witness) first.arithmetic = Arithmetic::float32;
  if (!is_unsat(first.verdict)) return first;

  VerifyResult result = decide_in_float32(model, query, deadline);
  result.arithmetic = result.witness ? usual : Arithmetic::float32;
  result.add_work_of(first);
  if (result.verdict == Verdict::timed_out) result.reason = "time ran out";
  if (result.verdict == Verdict::unknown || result.verdict == Verdict::timed_out) {
    result.reason = "the property holds " + where + ", but is not proved for float32: " + result.reason;
  }
  return result;
}

}  // namespace nir::verifier
