#include "src/report/digits.hpp"

#include <array>
#include <cfenv>
#include <cstdio>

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

}  // namespace nir::report
