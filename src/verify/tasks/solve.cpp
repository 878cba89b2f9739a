#include "src/verify/tasks/solve.hpp"

#include <utility>

#include <fmt/format.h>

#include "src/verify/network/traversal.hpp"
#include "src/verify/proof/verdict.hpp"
#include "src/verify/resources/memory.hpp"
#include "src/verify/search/worker.hpp"

namespace nir::verifier {
namespace {

/// Checks that the problem fits, and leaves to the search the memory that the model does not hold.
VerifyOptions options_for(const Problem& problem, VerifyOptions options) {
  check_fit(problem.query, problem.network);
  if (!problem.query.products.empty()) {
    throw Error(Failure::usage, "query-mismatch", "a query with products needs the model's graph beside its network");
  }
  const std::size_t held = bytes_held_for(problem.network);
  require_memory(held + Worker::bytes_needed(problem.fused), options.memory);
  options.memory = memory_left(options.memory, held);
  return options;
}

}  // namespace

VerifyResult solve(const Problem& problem, const Runnable& model, const VerifyOptions& options,
                   const TacticMaker& maker, PointOracle oracle) {
  const VerifyOptions own = options_for(problem, options);
  Ledger ledger(problem, own, std::move(oracle));
  return ledger.conclude(search(ledger, model, own, maker));
}

VerifyResult solve(const Problem& problem, const Runnable& model, const VerifyOptions& options, Handover& handover) {
  const VerifyOptions own = options_for(problem, options);
  Ledger ledger(problem, own);
  VerifyResult result = ledger.conclude(search(ledger, model, own, {}));
  handover.noisy = ledger.with_rounding_as_noise();
  if (handover.noisy && problem.query.regions.size() == 1 && problem.written == nullptr) {
    handover.ranges = forward::ranges_from(ledger.ranges(), problem.network, problem.fused);
  }
  return result;
}

void account_for_proof(VerifyResult& result, const VerifyOptions& options) {
  if (!is_unsat(result.verdict)) {
    result.proof.reset();
    result.why_no_proof = fmt::format("the verdict is {}, and only unsat has a proof", to_string(result.verdict));
  } else if (result.why_no_proof.empty()) {
    result.why_no_proof = fmt::format("a proof file covers real arithmetic, and this proof is in {} arithmetic",
                                      to_string(result.arithmetic));
  }
  if (result.proof || !options.proof) result.why_no_proof.clear();
}

}  // namespace nir::verifier
