#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/compare.hpp>

#include "src/passes/inlining.hpp"
#include "src/verify/compare/compare.hpp"
#include "src/verify/prepared_model.hpp"
#include "src/verify/quantized/point_runner.hpp"
#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {
namespace {

using runtime::Execution;

/// One model in each runtime that is to be covered.
class Executions {
 public:
  Executions(const Graph& graph, std::optional<Runtime> asked) {
    for (const Runtime runtime : runtimes_to_cover(graph, asked)) all_.push_back(runtime::execution_of(graph, runtime));
  }

  std::span<const Execution> all() const { return all_; }

  /// Whether what is proved of the first holds for this one too.
  bool is_covered_by_first(const Execution& execution) const {
    if (&execution == all_.data() || (execution.is_as_written && all_.front().is_as_written)) return true;
    return execution.within_reference && !PointRunner(passes::inline_bodies(all_.front().graph)).runs_kernels();
  }

 private:
  std::vector<Execution> all_;
};

using Pair = std::array<const Execution*, 2>;

/// Models of one format are run by the same runtime. The first pair is the one that counterexamples come from.
std::vector<Pair> pairs_of(const Executions& first, const Executions& second) {
  const bool share_runtimes =
      std::ranges::equal(first.all(), second.all(), {}, &Execution::runtime, &Execution::runtime);
  std::vector<Pair> pairs;
  for (const auto& [one, other] : std::views::cartesian_product(first.all(), second.all())) {
    const bool is_covered = !pairs.empty() && first.is_covered_by_first(one) && second.is_covered_by_first(other);
    if (!is_covered && (!share_runtimes || one.runtime == other.runtime)) pairs.push_back({&one, &other});
  }
  // A guess gives counterexamples, but its proof is that of its enclosure.
  if (std::ranges::any_of(pairs.front(), &Execution::is_guess)) pairs.push_back(pairs.front());
  return pairs;
}

/// Adds what holds for a further pair.
void merge(Comparison& all, const Comparison& further) {
  const auto [one, other] = further.observed.runtimes;
  const std::string_view runtime = to_string(one == Runtime::reference ? other : one);
  all.proved = all.proved && further.proved ? std::optional(std::max(*all.proved, *further.proved)) : std::nullopt;
  all.without_rounding.reset();
  all.arithmetic = std::max(all.arithmetic, further.arithmetic);
  if (!all.lost_precision) all.lost_precision = further.lost_precision;
  all.identical = all.identical && further.identical;
  all.finished = all.finished && further.finished;
  if (further.verdict == Verdict::sat) {
    all.verdict = Verdict::unknown;
    all.observed = further.observed;
    all.reason = fmt::format("the claim is false in the runtime {}, but not for the reference", runtime);
  } else if (all.verdict == Verdict::unsat ? further.verdict != Verdict::unsat : all.reason.empty() && !all.proved) {
    if (all.verdict == Verdict::unsat) all.verdict = further.verdict;
    all.reason =
        fmt::format("in the runtime {}, {}", runtime, further.reason.empty() ? "time ran out" : further.reason);
  }
  if (!all.verdict && further.observed.difference > all.observed.difference) all.observed = further.observed;
}

void withdraw_proof(Comparison& comparison, std::string reason) {
  comparison.proved.reset();
  comparison.without_rounding.reset();
  comparison.identical = false;
  if (comparison.verdict == Verdict::sat) return;
  if (comparison.verdict == Verdict::unsat) comparison.verdict = Verdict::unknown;
  comparison.reason = std::move(reason);
}

}  // namespace
}  // namespace nir::verifier

namespace nir {

Comparison compare(const Graph& first, const Graph& second, const Query& region, const CompareOptions& options) {
  using namespace verifier;
  const Deadline deadline(options.search);
  const std::array models{Executions(first, options.search.runtime), Executions(second, options.search.runtime)};
  const std::vector<Pair> pairs = pairs_of(models[0], models[1]);
  std::vector<Runtime> runtimes;
  std::optional<Diagnostic> unknown;
  for (const Execution& execution : models | std::views::transform(&Executions::all) | std::views::join) {
    if (!std::ranges::contains(runtimes, execution.runtime)) runtimes.push_back(execution.runtime);
    if (!unknown && !execution.unknown.empty()) unknown = execution.unknown.front();
  }

  std::optional<Comparison> so_far;
  for (const auto& [index, pair] : std::views::enumerate(pairs)) {
    const std::size_t left = pairs.size() - static_cast<std::size_t>(index);
    const auto with = [&](Comparison latest, bool is_last) {
      latest.observed.runtimes = {pair[0]->runtime, pair[1]->runtime};
      Comparison all = so_far.value_or(latest);
      if (so_far) merge(all, latest);
      all.runtimes = runtimes;
      if (unknown) withdraw_proof(all, to_string(*unknown));
      if (!is_last && !unknown) withdraw_proof(all, "no bound has been found for all the runtimes");
      return all;
    };
    CompareOptions own = options;
    own.search = deadline.rest();
    // A claim needs all of its proofs, but a bound is of use only if each pair has had its turn.
    if (own.search.timeout && !options.at_most && !options.same_class) *own.search.timeout /= static_cast<double>(left);
    if (options.on_progress)
      own.on_progress = [&](const Comparison& now) { options.on_progress(with(now, left == 1)); };
    const auto graph_of = [&](const Execution* execution) {
      return index == 0 ? execution->graph : execution->enclosure.value_or(execution->graph);
    };
    const Comparison latest = compare_graphs(graph_of(pair[0]), graph_of(pair[1]), region, own);
    if (latest.verdict == Verdict::sat) return with(latest, left == 1);
    so_far = with(latest, true);
  }
  return *so_far;
}

}  // namespace nir
