#pragma once

#include <vector>

#include <nir/verify.hpp>

#include "src/verify/bounds/forward/pass.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

struct ForwardOutcome {
  Verdict verdict = Verdict::unknown;
  std::vector<Candidate> candidates;  ///< The likeliest first.
  forward::LayerRanges ranges;        ///< As far as it came, if the query has one region.
  double operations = 0;
};

/// One forward pass over each region. It says `unsat` if that refutes every case and, unless the options name an
/// arithmetic, the model's rounding is ordinary noise. The query must fit the network.
ForwardOutcome prove_forwards(const Network& network, const Query& query, const VerifyOptions& options);

}  // namespace nir::verifier
