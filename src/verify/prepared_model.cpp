#include "src/verify/prepared_model.hpp"

#include "src/verify/certify/runnable.hpp"
#include "src/verify/verify_graph.hpp"

namespace nir::verifier {

Runnable PreparedModel::runnable() const { return verifier::runnable(graph_, network_); }

VerifyResult PreparedModel::verify(const Query& query, const VerifyOptions& options) const {
  return verify_graph(graph_, {.query = query, .network = network_, .fused = fused_}, options);
}

}  // namespace nir::verifier
