#pragma once

#include <nir/verify.hpp>

namespace nir::verifier {

/// A caller that asks for real arithmetic wants no counterexample that holds only through rounding.
inline bool requires_float64(const VerifyOptions& options) {
  return options.require_float64 || options.arithmetic == Arithmetic::real;
}

/// For a caller's options, before a search sets `arithmetic` for its own steps.
inline VerifyOptions with_implied_options(VerifyOptions options) {
  options.require_float64 = requires_float64(options);
  return options;
}

}  // namespace nir::verifier
