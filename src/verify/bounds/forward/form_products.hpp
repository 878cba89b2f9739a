#pragma once

#include <vector>

#include "src/verify/bounds/forward/stages.hpp"
#include "src/verify/bounds/forward/zonotope.hpp"

namespace nir::verifier::forward {

struct FormProduct {
  const Sum::Part& part;
  const Zonotope& from;
  /// By row: at least `abs(map)` times the radii of the forms, up to rounding. A row with zero is left alone.
  const std::vector<double>& radii;
  bool is_compensated = false;  ///< Three times as slow, and with an error of about one rounding.
};

/// Adds the map times the forms of `from` to those of `to`, and the rounding of that to its errors.
void add_forms(const FormProduct& product, Zonotope& to, Resources& resources);

}  // namespace nir::verifier::forward
