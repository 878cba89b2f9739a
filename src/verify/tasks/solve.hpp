#pragma once

#include "src/verify/search/search.hpp"

namespace nir::verifier {

/// One search, and the ledger's verdict on it. Throws `Error` if the query does not fit.
VerifyResult solve(const Problem& problem, const Runnable& model, const VerifyOptions& options,
                   const TacticMaker& maker = {}, PointOracle oracle = {});

/// The same. If precision is lost, `noisy` gets the network that `Ledger::with_rounding_as_noise` offers.
VerifyResult solve(const Problem& problem, const Runnable& model, const VerifyOptions& options,
                   std::optional<Network>& noisy);

/// Takes the proof from a result that is no longer `unsat`, and gives the reason if the options ask for one in vain.
void account_for_proof(VerifyResult& result, const VerifyOptions& options);

}  // namespace nir::verifier
