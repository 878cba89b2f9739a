#pragma once

#include <functional>
#include <span>

#include <nir/verify.hpp>

#include "src/verify/bounds/constraints.hpp"

namespace nir::verifier {

/// Calls its argument with ranges of the outputs, so that whatever the model can give is within those of one call.
using Outcomes = std::function<void(const std::function<void(BoxView outputs)>& visit)>;

/// For a query whose one region holds only this point: `unsat` if no outcome meets a case, and otherwise `unknown`.
Verdict verdict_at_point(const Query& query, std::span<const double> point, const Outcomes& outcomes);

}  // namespace nir::verifier
