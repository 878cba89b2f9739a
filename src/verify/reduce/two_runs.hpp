#pragma once

#include <vector>

#include <nir/graph.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>
#include <nir/verify.hpp>

#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// Whether a query pairs its inputs, as one about two runs of a network does.
bool pairs_inputs(const Query& query);

/// Drops the cases that bounds on derivatives refute over the reals, such as those of a monotone or a Lipschitz
/// network. No box of the two runs' inputs could, as their outputs come arbitrarily close. Where a derivative is seen
/// to be too large, it returns pairs of points that may be counterexamples.
std::vector<Candidate> drop_cases_refuted_by_slopes(Query& query, const Graph& graph, const Network& network,
                                                    const VerifyOptions& options);

}  // namespace nir::verifier
