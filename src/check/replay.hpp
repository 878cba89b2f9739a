#pragma once

#include <filesystem>

#include <nir/check.hpp>
#include <nir/graph.hpp>

#include "src/check/store.hpp"

namespace nir::checking {

/// Runs the graph on each set of test data in `folder`, and adds what it finds to `result`.
/// Returns whether there is any. Throws `Error` if nir cannot run the graph.
bool replay(const Graph& graph, const Store& store, const std::filesystem::path& folder, const CheckOptions& options,
            CheckResult& result);

}  // namespace nir::checking
