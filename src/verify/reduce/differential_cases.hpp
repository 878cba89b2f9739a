#pragma once

#include <nir/verify.hpp>

namespace nir::verifier {

/// For a query about several similar models on the same inputs: removes the cases that bounds on their layers'
/// differences refute, and the regions that are left without any. No splitting could close those in time.
void drop_cases_refuted_differentially(Query& query, const Network& network, const VerifyOptions& options);

}  // namespace nir::verifier
