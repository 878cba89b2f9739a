#pragma once

#include <nir/check.hpp>
#include <nir/model.hpp>

namespace nir::checking {

/// Whether this diagnostic of an `unsupported` model is a reason for that status.
bool says_unsupported(const Diagnostic& diagnostic);

/// Fills in `verifiable` and the two lists of blockers. The result has its status, operators and diagnostics.
void list_blockers(const Model& model, CheckResult& result);

}  // namespace nir::checking
