#pragma once

#include <nir/problem.hpp>

#include "src/report/json.hpp"

namespace nir::report {

/// Tiles of the plane of two inputs, each with the verdict for its part of the region, found in about a second. Null
/// unless the query is one box in which few inputs vary.
Json map_region(const Problem& problem, const VerifyResult& result);

}  // namespace nir::report
