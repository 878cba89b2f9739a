#pragma once

#include <functional>

#include <nir/query.hpp>
#include <nir/verify.hpp>

namespace nir::verifier {

using DecidePart = std::function<VerifyResult(const Query& part, const VerifyOptions& options)>;

/// Decides a query by its parts, which have no choices. It first leaves the choices out, and branches on one only if
/// that proves nothing and finds no counterexample. The verdict is `unsat` only if that of every part is.
VerifyResult branch_on_choices(const Query& query, const VerifyOptions& options, const DecidePart& decide);

}  // namespace nir::verifier
