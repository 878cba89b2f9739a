#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nir/data.hpp>
#include <nir/evaluator.hpp>
#include <nir/layer_table.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// What `nir inspect --layers` and `nir run --profile` say.
namespace nir::report {

struct LayerCosts {
  LayerTable table;
  bool only_modules = false;               ///< The text and the CSV leave out the nodes.
  std::optional<std::int64_t> peak_bytes;  ///< As measured.
};

/// A depth that is asked for gives only the modules.
LayerCosts layer_costs(const Graph& graph, const LayerTableOptions& options);

/// With the times of so many runs, and with the sizes that these inputs give.
LayerCosts profiled_costs(const Graph& graph, const std::vector<Data>& inputs, std::int64_t runs,
                          const EvaluatorOptions& evaluation, const LayerTableOptions& options);

std::string summary(const LayerCosts& costs, const Style& style);
/// The members that a command's document gains.
Json::Object describe(const LayerCosts& costs);
std::string to_csv(const LayerCosts& costs);

/// Such as "1.2 MB" or "96*N B".
std::string bytes_text(const Dim& bytes);

}  // namespace nir::report
