#pragma once

#include <functional>

#include <nir/verify.hpp>

#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {

/// One search of some query, whose proof covers this arithmetic.
using SearchIn = std::function<VerifyResult(Arithmetic arithmetic, const VerifyOptions& options)>;

/// Searches over the reals or, if the default options find that the model's rounding is more than ordinary noise, in
/// float32.
VerifyResult search_with_escalation(const SearchIn& search, const Deadline& deadline);

}  // namespace nir::verifier
