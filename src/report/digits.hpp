#pragma once

#include <string>

/// Bounds as short decimals that still hold.
namespace nir::report {

/// A decimal of so many significant digits that is not above the value.
std::string digits_below(double value, int digits);
std::string digits_above(double value, int digits);

}  // namespace nir::report
