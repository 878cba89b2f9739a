#include "src/verify/subject.hpp"

#include "src/verify/runnable.hpp"
#include "src/verify/search/search.hpp"

namespace nir::verifier {

Runnable Subject::runnable() const { return verifier::runnable(graph_, network_); }

VerifyResult Subject::verify(const Query& query, const VerifyOptions& options) const {
  return search({.query = query, .network = network_, .fused = fused_}, runnable(), options);
}

}  // namespace nir::verifier
