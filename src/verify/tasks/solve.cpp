#include "src/verify/tasks/solve.hpp"

#include <utility>

#include <fmt/format.h>

#include "src/verify/proof/verdict.hpp"

namespace nir::verifier {

VerifyResult solve(const Problem& problem, const Runnable& model, const VerifyOptions& options,
                   const TacticMaker& maker, PointOracle oracle) {
  check_fit(problem.query, problem.network);
  if (!problem.query.products.empty()) {
    throw Error(Failure::usage, "query-mismatch", "a query with products needs the model's graph beside its network");
  }
  Ledger ledger(problem, options, std::move(oracle));
  return ledger.conclude(search(ledger, model, options, maker));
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
