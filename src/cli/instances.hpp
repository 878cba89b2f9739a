#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "src/cli/search.hpp"
#include "src/cli/shape_options.hpp"
#include "src/report/instances.hpp"

namespace nir::cli {

/// Reads rows of `model,query[,timeout]`, as VNN-COMP lists them. A header and further columns are passed over.
std::vector<report::Instance> read_instances(const std::filesystem::path& list);

/// A text that changes when one of its files does.
std::string stamp_of(const report::Instance& instance, const std::filesystem::path& folder);

/// Verifies one, whose paths are relative to `folder`, and fills in its results. After a fault it has no verdict.
void run_instance(report::Instance& instance, const std::filesystem::path& folder, const ShapeOptions& shapes,
                  SearchSettings settings);

}  // namespace nir::cli
