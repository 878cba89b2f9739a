#include "src/report/digits.hpp"

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstdio>
#include <numeric>

namespace nir::report {
namespace {

// Unlike fmt, C's printf obeys the rounding mode.
std::string rounded(double value, int digits, int direction) {
  std::array<char, 32> text{};
  const int usual = std::fegetround();
  std::fesetround(direction);
  static_cast<void>(std::snprintf(text.data(), text.size(), "%.*g", digits, value));
  std::fesetround(usual);
  return text.data();
}

}  // namespace

std::string digits_below(double value, int digits) { return rounded(value, digits, FE_DOWNWARD); }
std::string digits_above(double value, int digits) { return rounded(value, digits, FE_UPWARD); }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

}  // namespace nir::report
