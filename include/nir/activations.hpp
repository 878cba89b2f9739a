#pragma once

#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/network.hpp>

/// What the curve of an activation does to a vector `z` of pre-activations. The activation's source plays no part.
/// Each function throws `Error` unless it has the parameters for that many elements.
namespace nir {

/// In float64.
std::vector<double> values_at(const layer::Activation& activation, std::span<const double> z);

/// At a corner it is that of one side, and a step counts as flat.
std::vector<double> derivatives_at(const layer::Activation& activation, std::span<const double> z);

/// For each element, `below(z) <= curve(z) <= above(z)` in real arithmetic, throughout its range.
struct LinearRelaxation {
  /// `slopes[i] * z[i] + intercepts[i]`
  struct Lines {
    std::vector<double> slopes;
    std::vector<double> intercepts;
  };

  Lines below;
  Lines above;
  Box values;  ///< The range of the curve.
};

/// The lines are those closest to the curve at the middle of each range. Where a range leaves the curve's domain, the
/// intercepts and values are infinite. Throws `Error` if a range is empty, or a parameter is not finite.
LinearRelaxation relax(const layer::Activation& activation, const Box& z);

}  // namespace nir
