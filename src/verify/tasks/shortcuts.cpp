#include "src/verify/tasks/shortcuts.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <nir/ops/normalization.hpp>

#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/reduce/bands.hpp"
#include "src/verify/reduce/differential_cases.hpp"
#include "src/verify/reduce/two_runs.hpp"
#include "src/verify/tasks/natural_ranges.hpp"

namespace nir::verifier {
namespace {

std::optional<VerifyResult> replay_any(std::span<const Candidate> candidates, const PreparedGraph& model,
                                       const Query& query) {
  const Runnable runs = model.runnable();
  for (const Candidate& candidate : candidates) {
    std::optional<Witness> witness = replay_any_case(query, model.network(), runs, candidate);
    if (witness && witness->holds_in_float64) {
      return VerifyResult{.verdict = Verdict::sat, .witness = std::move(witness)};
    }
  }
  return std::nullopt;
}

bool loses_precision(const Problem& problem, const VerifyOptions& options, decltype(sizes_in)* sizes) {
  return !options.arithmetic && !problem.query.regions.empty() && notes_rounding(problem.network) &&
         find_lost_precision(problem.network, problem.fused, problem.query,
                             std::bind_front(sizes, std::cref(problem.query), std::cref(problem.network)), options);
}

std::ptrdiff_t count_cases(const Query& query) {
  return std::ranges::distance(query.regions | std::views::transform(&Region::cases) | std::views::join);
}

}  // namespace

bool loses_precision(const Problem& problem, const VerifyOptions& options) {
  return loses_precision(problem, options, sizes_in);
}

Shortcut take_shortcuts(const PreparedGraph& model, const Query& query, const Deadline& deadline) {
  const Graph& graph = model.graph();
  const auto is_softmax = [&](ValueId output) { return graph.producer(output).op.is<op::Softmax>(); };
  Shortcut shortcut;
  if (query.products.empty() && std::ranges::any_of(graph.output_values(), is_softmax)) {
    drop_cases_beyond_softmax(shortcut.left.emplace(query), graph, model.network(), deadline.token());
  }
  const Query& before = shortcut.left ? *shortcut.left : query;
  if (!pairs_inputs(before)) return shortcut;
  Query after = before;
  shortcut.found =
      replay_any(drop_cases_refuted_by_slopes(after, graph, model.network(), deadline.rest()), model, before);
  // A difference may be nothing, so rounding is judged by the outputs' own sizes.
  if (count_cases(after) < count_cases(before) &&
      !loses_precision(model.problem(before), deadline.rest(), typical_sizes)) {
    shortcut.left = std::move(after);
  }
  return shortcut;
}

std::optional<VerifyResult> decide_along_bands(
    const PreparedGraph& model, const Query& query, const Deadline& deadline,
    const std::function<VerifyResult(const PreparedGraph&, const Query&)>& search) {
  const std::optional<Straightened> straight = straighten_bands(model.graph(), query);
  if (!straight) return std::nullopt;
  const PreparedGraph own(straight->graph);
  Query left = straight->query;
  if (!loses_precision(own.problem(left), deadline.rest())) {
    drop_cases_refuted_differentially(left, own.network(), deadline.rest());
  }
  VerifyResult result = search(own, left);
  if (result.standing && !result.standing->closest_inputs.empty()) {
    result.standing->closest_inputs = straight->inputs_near(result.standing->closest_inputs).front();
  }
  if (!result.witness) return result.verdict == Verdict::unknown ? std::nullopt : std::optional(std::move(result));
  std::vector<Candidate> candidates;
  for (std::vector<double>& inputs : straight->inputs_near(result.witness->inputs)) {
    candidates.push_back({.inputs = std::move(inputs)});
  }
  return replay_any(candidates, model, query);
}

}  // namespace nir::verifier
