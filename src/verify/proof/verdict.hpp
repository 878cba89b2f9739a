#pragma once

#include <nir/verify.hpp>

namespace nir::verifier {

/// Only the ledgers in this folder make the verdict `unsat`. Other code asks for it here, and passes it on.
bool is_unsat(Verdict verdict);

}  // namespace nir::verifier
