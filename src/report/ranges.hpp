#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nir/activity.hpp>
#include <nir/bounds.hpp>
#include <nir/dim.hpp>

#include "src/report/jacobian.hpp"
#include "src/report/json.hpp"
#include "src/report/layer_plot.hpp"
#include "src/report/text.hpp"

/// What `nir bounds` says.
namespace nir::report {

struct NamedBox {
  std::string name;
  Extents shape;
  Box box;
  std::vector<ReachedValue> least;  ///< These two are empty unless the method is exact.
  std::vector<ReachedValue> greatest;
};

struct Ranges {
  std::vector<NamedBox> outputs;
  std::vector<NamedBox> values;  ///< Empty unless all layers were bounded.
  std::optional<Activity> activity;
  Arithmetic arithmetic = Arithmetic::real;
  std::vector<Runtime> runtimes;
  std::string reason;
  double seconds = 0;
  bool interrupted = false;
  bool timed_out = false;
  std::optional<NamedJacobian> jacobian;
};

/// Cuts the bounds of layers into those of the model's own values.
Ranges name_ranges(const Network& network, const Bounds& bounds, double seconds);

std::string summary(const Ranges& ranges, const Style& style);
Json describe(const Ranges& ranges);
/// The widths of the ranges. Needs all layers, and their activity.
LayerPlot plot_of(const Ranges& ranges, const std::string& model_path);

}  // namespace nir::report
