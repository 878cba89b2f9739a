#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/compare.hpp>
#include <nir/passes.hpp>

#include "src/passes/inlining.hpp"
#include "src/verify/proof/verdict.hpp"
#include "src/verify/reduce/quantized/point_runner.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/compare/compare.hpp"
#include "src/verify/tasks/compare/sampler.hpp"
#include "src/verify/tasks/prepared_model.hpp"
#include "src/verify/tasks/quantizer_overflow.hpp"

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

struct Pair {
  std::array<const Execution*, 2> models{};
  bool is_enclosed = false;  ///< The enclosures are compared, which gives bounds but no observations.

  const Graph& graph(std::size_t side) const {
    const Execution& model = *models[side];
    return is_enclosed && model.enclosure ? *model.enclosure : model.graph;
  }
};

/// Models of one format are run by the same runtime. The first pair is the one that counterexamples come from.
std::vector<Pair> pairs_of(const Executions& first, const Executions& second) {
  const bool share_runtimes =
      std::ranges::equal(first.all(), second.all(), {}, &Execution::runtime, &Execution::runtime);
  std::vector<Pair> pairs;
  for (const auto& [one, other] : std::views::cartesian_product(first.all(), second.all())) {
    if (share_runtimes && one.runtime != other.runtime) continue;
    const bool is_first = pairs.empty();
    const bool is_covered = !is_first && first.is_covered_by_first(one) && second.is_covered_by_first(other);
    const bool encloses =
        (one.enclosure || other.enclosure) && (is_first ? one.is_guess || other.is_guess : !is_covered);
    // Equal parts of two models are merged, although the runtime may fuse them in one and not in the other.
    const bool may_part = one.enclosure && other.enclosure;
    const bool only_rounds =
        (one.within_reference || one.is_as_written) && (other.within_reference || other.is_as_written);
    if (is_first || may_part || (!is_covered && !(encloses && only_rounds))) {
      pairs.push_back({.models = {&one, &other}});
    }
    if (encloses) pairs.push_back({.models = {&one, &other}, .is_enclosed = true});
  }
  return pairs;
}

std::optional<Diagnostic> overflow_in(const Pair& pair, const Query& region, const std::stop_token& stop) {
  if (!quantizes_floats_as_tflite(pair.graph(0)) && !quantizes_floats_as_tflite(pair.graph(1))) return {};
  require_region(pair.graph(0), region);
  return find_quantizer_overflow(side_by_side(pair.graph(0), pair.graph(1)), region, stop);
}

bool is_proved(const Comparison& comparison) { return comparison.verdict && is_unsat(*comparison.verdict); }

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
  } else if (is_proved(all) ? !is_proved(further) : all.reason.empty() && !all.proved) {
    if (is_proved(all)) all.verdict = further.verdict;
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
  if (is_proved(comparison)) comparison.verdict = Verdict::unknown;
  comparison.reason = std::move(reason);
}

/// A node of which nir cannot tell what some runtime does.
std::optional<Diagnostic> first_unknown(std::span<const Executions> models, std::span<const Pair> pairs,
                                        const Query& region, const std::stop_token& stop) {
  for (const Execution& execution : models | std::views::transform(&Executions::all) | std::views::join) {
    if (!execution.unknown.empty()) return execution.unknown.front();
  }
  for (const Pair& pair : pairs) {
    if (std::optional<Diagnostic> node = overflow_in(pair, region, stop)) return node;
  }
  return std::nullopt;
}

/// What is seen in an enclosure need not happen in any runtime.
Comparison attributed(Comparison found, const Pair& pair) {
  if (pair.is_enclosed) found.observed = {};
  if (pair.is_enclosed && found.verdict == Verdict::sat) {
    found.verdict = Verdict::unknown;
    found.reason = "the margin is smaller than what the choice of kernels may change";
  }
  found.observed.runtimes = {pair.models[0]->runtime, pair.models[1]->runtime};
  return found;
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
  for (const Execution& execution : models | std::views::transform(&Executions::all) | std::views::join) {
    if (!std::ranges::contains(runtimes, execution.runtime)) runtimes.push_back(execution.runtime);
  }
  const std::optional<Diagnostic> unknown = first_unknown(models, pairs, region, options.search.stop);

  std::optional<Comparison> so_far;
  for (const auto& [index, pair] : std::views::enumerate(pairs)) {
    const std::size_t left = pairs.size() - static_cast<std::size_t>(index);
    const auto with = [&](Comparison latest, bool is_last) {
      latest = attributed(std::move(latest), pairs[pairs.size() - left]);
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
    if (options.on_progress) {
      own.on_progress = [&](const Comparison& now) { options.on_progress(with(now, left == 1)); };
    }
    const Comparison latest = compare_graphs(pair.graph(0), pair.graph(1), region, own);
    if (latest.verdict == Verdict::sat) return with(latest, left == 1);
    so_far = with(latest, true);
  }
  return *so_far;
}

}  // namespace nir
