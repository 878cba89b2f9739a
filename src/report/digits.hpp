#pragma once

#include <string>
#include <vector>

/// Numbers for a summary.
namespace nir::report {

/// A decimal of so many significant digits that is not above the value, so that a bound still holds.
std::string digits_below(double value, int digits);
std::string digits_above(double value, int digits);

/// Needs at least one.
double median(std::vector<double> values);

}  // namespace nir::report
