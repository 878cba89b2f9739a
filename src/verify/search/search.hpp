#pragma once

#include <nir/verify.hpp>

#include "src/verify/attack/replay.hpp"
#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Throws `Error` unless the query is well formed and fits the network.
void check_fit(const Query& query, const Network& network);

/// How many threads the options and their memory allow a search of this network.
std::size_t search_threads(const FusedNetwork& network, const VerifyOptions& options);

/// Runs the proof and the attack on as many threads as the options and memory allow, and watches the clock. What it
/// proves is in the ledger, and its own verdict is never `unsat`.
VerifyResult search(Ledger& ledger, const Runnable& model, const VerifyOptions& options, const TacticMaker& maker = {});

/// What a search holds at least, with the model. It is known before the network is fused.
std::size_t least_bytes_to_search(const Network& network);

}  // namespace nir::verifier
