#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nir/robustness.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// What `nir verify` says of a batch of points, and of their largest radii.
namespace nir::report {

struct PointReport {
  std::vector<PointRobustness> points;
  bool largest_radius = false;
  std::optional<double> radius;     ///< With `largest_radius`, the limit if one was given.
  std::string arithmetic = "real";  ///< What the proofs cover, as JSON names it.
  std::vector<Runtime> runtimes;
  double seconds = 0;  ///< Loading included.

  /// `sat` if any point is refuted, and `unsat` if all are proved.
  Verdict verdict() const;
};

std::string summary(const PointReport& report, const Style& style);
Json describe(const PointReport& report);

}  // namespace nir::report
