#pragma once

#include <filesystem>

#include <nir/check.hpp>
#include <nir/model.hpp>

#include "src/check/store.hpp"

namespace nir::checking {

/// Runs the model on each set of test data in `folder`, and adds what it finds to `result`.
/// Returns whether there is any. Throws `Error` if nir cannot run it.
bool replay(const Model& model, const Store& store, const std::filesystem::path& folder, const CheckOptions& options,
            CheckResult& result);

}  // namespace nir::checking
