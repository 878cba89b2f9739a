#pragma once

#include <nir/network.hpp>
#include <nir/query.hpp>

#include "checker/reader.hpp"

namespace nir::recheck {

/// Returns only if the proof shows that no input of the query's regions meets a case, over the reals. Throws `Invalid`
/// for a step that fails, and `Error` for what it cannot read. docs/reference/proofs.md describes the format.
void check(const Network& network, const Query& query, Reader& proof);

}  // namespace nir::recheck
