#pragma once

#include "src/verify/bounds/forward/pass.hpp"
#include "src/verify/search/search.hpp"

namespace nir::verifier {

/// One search, and the ledger's verdict on it. Throws `Error` if the query does not fit.
VerifyResult solve(const Problem& problem, const Runnable& model, const VerifyOptions& options,
                   const TacticMaker& maker = {}, PointOracle oracle = {});

/// What a search that has lost precision leaves to the next.
struct Handover {
  std::optional<Network> noisy;  ///< What `Ledger::with_rounding_as_noise` offers.
  forward::LayerRanges ranges;   ///< By CROWN, if the query has one region and the network is as written.
};

/// The same, with a handover if precision is lost.
VerifyResult solve(const Problem& problem, const Runnable& model, const VerifyOptions& options, Handover& handover);

/// Takes the proof from a result that is no longer `unsat`, and gives the reason if the options ask for one in vain.
void account_for_proof(VerifyResult& result, const VerifyOptions& options);

}  // namespace nir::verifier
