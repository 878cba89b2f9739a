#include "src/verify/proof/verdict.hpp"

namespace nir::verifier {

bool is_unsat(Verdict verdict) { return verdict == Verdict::unsat; }

}  // namespace nir::verifier
