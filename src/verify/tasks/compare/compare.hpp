#pragma once

#include <nir/compare.hpp>

namespace nir::verifier {

/// `compare` for these two graphs alone, whatever a runtime would make of them.
Comparison compare_graphs(const Graph& first, const Graph& other, const Query& region, const CompareOptions& options);

}  // namespace nir::verifier
