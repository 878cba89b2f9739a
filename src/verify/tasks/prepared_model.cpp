#include "src/verify/tasks/prepared_model.hpp"

#include <functional>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/lower.hpp>

#include "src/passes/names.hpp"
#include "src/verify/attack/runnable.hpp"
#include "src/verify/proof/choices.hpp"
#include "src/verify/proof/verdict.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/options.hpp"
#include "src/verify/tasks/quantizer_overflow.hpp"
#include "src/verify/tasks/single_point.hpp"
#include "src/verify/tasks/solve.hpp"
#include "src/verify/tasks/verify_graph.hpp"

namespace nir::verifier {
namespace {

std::string not_proved_for(Runtime runtime, const VerifyResult& found) {
  return fmt::format("the property holds for the reference, but is not proved for the runtime {}: {}",
                     to_string(runtime), found.reason.empty() ? "time ran out" : found.reason);
}

}  // namespace

std::vector<Runtime> runtimes_to_cover(const Graph& graph, std::optional<Runtime> asked) {
  return asked ? std::vector{*asked} : runtimes_for(graph);
}

const runtime::Execution& PreparedModel::execution_of(Runtime runtime) const {
  const std::scoped_lock lock(mutex_);
  if (!executions_.contains(runtime)) executions_.emplace(runtime, runtime::execution_of(written_.graph(), runtime));
  return executions_.at(runtime);
}

const PreparedGraph& PreparedModel::prepared(const Graph& graph) const {
  const std::scoped_lock lock(mutex_);
  if (!rewritten_.contains(&graph)) {
    rewritten_.try_emplace(&graph, graph, lower(graph, {.arithmetic = written_.network().arithmetic()}));
  }
  return rewritten_.at(&graph);
}

const PreparedGraph& PreparedModel::prepared(const runtime::Execution& execution) const {
  return execution.is_as_written ? written_ : prepared(execution.graph);
}

const PreparedGraph& PreparedModel::replayed(const VerifyOptions& options) const {
  return prepared(execution_of(options.runtime.value_or(Runtime::reference)));
}

VerifyResult PreparedModel::search_in(const runtime::Execution& execution, const Query& query,
                                      const VerifyOptions& options) const {
  const bool is_replayed = execution.runtime == options.runtime.value_or(Runtime::reference);
  if (!execution.unknown.empty()) {
    VerifyResult result = is_replayed ? prepared(execution).verify(query, options) : VerifyResult();
    if (result.witness) return result;
    result.verdict = Verdict::unknown;
    result.reason = to_string(execution.unknown.front());
    return result;
  }
  const bool is_exact = (is_replayed && !execution.is_guess) || !execution.enclosure;
  if (written_.network().arithmetic() == Arithmetic::quantized && !wants_float32(query, options) &&
      !options.require_float32_query) {
    std::optional<VerifyResult> result = decide_single_point(execution.graph, query);
    if (result && (is_exact || result->witness)) return *std::move(result);
    if (result) result = decide_single_point(*execution.enclosure, query);
    if (result && !result->witness) return *std::move(result);
  }
  if (is_exact) return prepared(execution).verify(query, options);

  const Deadline deadline(options);
  VerifyResult enclosed = prepared(*execution.enclosure).verify(query, options);
  // Equal parts of several networks are merged, although the runtime may fuse them in one and not in the other.
  const bool is_proved = is_unsat(enclosed.verdict);
  if ((is_proved && query.networks.size() < 2) || enclosed.verdict == Verdict::timed_out) return enclosed;
  VerifyResult exact = prepared(execution).verify(query, deadline.rest());
  exact.add_work_of(enclosed);
  if (is_unsat(exact.verdict) && !is_proved) {
    exact.verdict = Verdict::unknown;
    exact.reason = "at some input its margin is smaller than what the choice of kernels may change";
  }
  return exact;
}

VerifyResult PreparedModel::verify_in(const runtime::Execution& execution, const Query& query,
                                      const VerifyOptions& options) const {
  VerifyResult result = search_in(execution, query, options);
  // A reduction may have left these out.
  if (result.witness && !is_admitted(query, result.witness->inputs, result.witness->outputs)) {
    result.verdict = Verdict::unknown;
    result.witness.reset();
    result.reason =
        "there is a counterexample in the query's boxes, but the search of this model cannot keep to its ball or its "
        "whole numbers";
  }
  if (!is_unsat(result.verdict)) return result;
  if (const std::optional<Diagnostic> overflow = find_quantizer_overflow(execution.graph, query, options.stop)) {
    result.verdict = Verdict::unknown;
    result.reason = to_string(*overflow);
  }
  return result;
}

VerifyResult PreparedModel::verify(const Query& query, const VerifyOptions& options) const {
  check_fit(query, written_.network());
  // One search follows another, and each starts from nothing. So each gets what the others have left of the whole.
  double shown = 0;
  double before = 0;
  double latest = 0;
  VerifyOptions own = options;
  const auto count = [&](double share) {
    if (share < std::exchange(latest, share)) before = shown;
    return shown = std::max(shown, before + ((1 - before) * share));
  };
  own.on_progress = [&](Progress progress) {
    progress.proved_share = count(progress.proved_share);
    if (options.on_progress) options.on_progress(progress);
  };
  VerifyResult result = query.choices.empty()
                            ? verify_everywhere(query, own)
                            : branch_on_choices(query, own, std::bind_front(&PreparedModel::verify_everywhere, this));
  result.progress.proved_share = std::max(shown, result.progress.proved_share);
  return result;
}

VerifyResult PreparedModel::verify_everywhere(const Query& query, const VerifyOptions& options) const {
  const Deadline deadline(options);
  const std::vector<Runtime> runtimes = runtimes_to_cover(written_.graph(), options.runtime);
  const runtime::Execution& first = execution_of(runtimes.front());
  VerifyOptions own = options;
  own.proof = options.proof && first.is_as_written;
  VerifyResult result = verify_in(first, query, own);
  if (!first.is_as_written) result.why_no_proof = "a proof is about the model as written, which this runtime changes";
  const bool is_proved_by_bounds = is_unsat(result.verdict) && result.points == 0 && query.networks.size() < 2;

  // After an `unknown`, another runtime may still show an input that breaks the property.
  for (const Runtime runtime : runtimes | std::views::drop(1)) {
    if (result.witness || result.suspect || result.verdict == Verdict::timed_out) break;
    const runtime::Execution& execution = execution_of(runtime);
    const bool is_covered =
        (execution.is_as_written && first.is_as_written) || (execution.within_reference && is_proved_by_bounds);
    if (is_covered && execution.unknown.empty()) continue;
    own = deadline.rest();
    own.proof = false;
    const VerifyResult other = verify_in(execution, query, own);
    result.add_work_of(other);
    if (other.arithmetic == Arithmetic::quantized) result.arithmetic = other.arithmetic;
    if (other.witness) {
      const std::vector<double>& inputs = other.witness->inputs;
      result.verdict = Verdict::unknown;
      result.suspect = {{.inputs = inputs, .outputs = runnable(first.graph, written_.network()).run(inputs)}, runtime};
      result.reason = fmt::format("there is a counterexample for the runtime {}, but none was found for the reference",
                                  to_string(runtime));
      if (!execution.changes.empty()) result.reason += "; " + to_string(execution.changes.front());
    } else if (!is_unsat(other.verdict) && is_unsat(result.verdict)) {
      result.verdict = other.verdict;
      result.progress.proved_share = other.progress.proved_share;
      result.standing = other.standing;
      result.reason = not_proved_for(runtime, other);
    }
  }
  result.runtimes = result.witness ? std::vector{runtimes.front()} : runtimes;
  account_for_proof(result, options);
  return result;
}

}  // namespace nir::verifier

namespace nir {

VerifyResult verify(const Graph& graph, const Network& network, const Query& query, const VerifyOptions& options) {
  const verifier::Deadline deadline(verifier::with_implied_options(options));
  passes::require_same_order(query, graph);
  const verifier::PreparedModel model(graph, network);
  return model.verify(query, deadline.rest());
}

}  // namespace nir
