#include "src/verify/tasks/first_look.hpp"

#include <algorithm>
#include <utility>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/proof/forward_proof.hpp"
#include "src/verify/proof/verdict.hpp"
#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {
namespace {

/// One that holds only through rounding is left to the search, which looks for a better one.
std::optional<VerifyResult> replayed(const Network& network, const Query& query, const Runnable& model,
                                     const Candidate& candidate) {
  std::optional<Witness> witness = replay_any_case(query, network, model, candidate);
  if (!witness || !witness->holds_in_float64) return {};
  return VerifyResult{.verdict = Verdict::sat, .witness = std::move(witness)};
}

}  // namespace

std::optional<VerifyResult> take_first_look(const Network& network, const Query& query, const Runnable& model,
                                            const VerifyOptions& options, forward::LayerRanges& ranges) {
  if (!forward::is_cheaper(network, query.regions)) return {};
  const Deadline deadline(options);
  const auto timed = [&](VerifyResult result) {
    result.progress.seconds = deadline.elapsed().count();
    return result;
  };
  Box box;
  for (std::size_t region = 0; region < query.regions.size() && !deadline.expired(); ++region) {
    enclose(query.regions[region], box);
    const Candidate centre{.region = region, .inputs = centre_of(box)};
    if (auto found = replayed(network, query, model, centre)) return timed(*found);
  }
  // A proof file has no step for forward bounds.
  if (options.proof) return {};
  ForwardOutcome outcome = prove_forwards(network, query, deadline.rest());
  if (is_unsat(outcome.verdict)) {
    return timed({.verdict = outcome.verdict,
                  .progress = {.proved_share = 1, .domains = query.regions.size()},
                  .operations = outcome.operations});
  }
  for (const Candidate& candidate : outcome.candidates) {
    if (auto found = replayed(network, query, model, candidate)) return timed(*found);
  }
  ranges = std::move(outcome.ranges);
  if (deadline.stopped()) return timed({.reason = "the search was stopped"});
  return deadline.expired() ? std::optional(timed({.verdict = Verdict::timed_out})) : std::nullopt;
}

}  // namespace nir::verifier
