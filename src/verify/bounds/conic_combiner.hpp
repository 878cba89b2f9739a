#pragma once

#include <span>
#include <utility>
#include <vector>

#include "src/verify/bounds/linear_bound.hpp"

namespace nir::verifier {

/// Looks for weights with which `combine` excludes more of a box than any one condition does. Any weights are sound.
class ConicCombiner {
 public:
  /// There must be a condition. Valid until the next call.
  std::span<const double> weights_for(std::span<const LinearBound> conditions, const Box& box);

 private:
  double line_search(const LinearBound& other, const Box& box, double slope);

  LinearBound sum_;
  std::vector<double> weights_;
  std::vector<std::pair<double, double>> breakpoints_;
};

}  // namespace nir::verifier
