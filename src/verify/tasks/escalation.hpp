#pragma once

#include <functional>

#include <nir/verify.hpp>

#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {

/// One search of some query, whose proof covers this arithmetic.
using SearchIn = std::function<VerifyResult(Arithmetic arithmetic, const VerifyOptions& options)>;

/// A search whose proof has room for the rounding that the last one over the reals found.
using SearchWithNoise = std::function<VerifyResult(const VerifyOptions& options)>;

/// Searches over the reals. If the default options find that the model's rounding is more than ordinary noise, it
/// searches with noise in its place, and then in float32.
VerifyResult search_with_escalation(const SearchIn& search, const Deadline& deadline,
                                    const SearchWithNoise& with_noise = {});

}  // namespace nir::verifier
