#pragma once

#include <optional>
#include <string>

#include <nir/compare.hpp>

#include "src/report/json.hpp"
#include "src/report/layer_plot.hpp"
#include "src/report/text.hpp"

/// What `nir compare` says.
namespace nir::report {

/// At least one of `comparison` and `drift` is there.
struct Compared {
  std::string first_path;
  std::string second_path;
  Graph graph;                           ///< The first model's, whose names the inputs and outputs go by.
  std::optional<Comparison> comparison;  ///< Over a region.
  std::optional<DriftReport> drift;
  std::string claim;                    ///< What a verdict is about, as a clause.
  std::string sampled_on;               ///< Such as "from the region". Empty for the user's own data.
  std::optional<bool> passed;           ///< Whether the claim held on the samples, if it was only tested.
  std::vector<std::string> transposed;  ///< As `Aligned` has them.
  double seconds = 0;                   ///< Loading included.
  bool interrupted = false;
};

std::string summary(const Compared& compared, const Style& style);
Json describe(const Compared& compared);
/// Needs `drift`.
LayerPlot plot_of(const Compared& compared);

std::string progress_line(const Comparison& comparison);

}  // namespace nir::report
