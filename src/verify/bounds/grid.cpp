#include "src/verify/bounds/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

constexpr int double_digits = std::numeric_limits<double>::digits;

struct FloatFormat {
  ElementType type;
  int digits;
  int highest_exponent;
};

constexpr auto float_formats = std::to_array<FloatFormat>({
    {ElementType::float64, double_digits, 1023},
    {ElementType::float32, 24, 127},
    {ElementType::float16, 11, 15},
    {ElementType::bfloat16, 8, 127},
});

double least_inside(const InputRange& range) {
  const double lower = range.lower.rounded_up();
  return range.lower_strict && range.lower.is_double() ? std::nextafter(lower, infinity) : lower;
}

double greatest_inside(const InputRange& range) {
  const double upper = range.upper.rounded_down();
  return range.upper_strict && range.upper.is_double() ? std::nextafter(upper, -infinity) : upper;
}

}  // namespace

bool intersect(InputRange& range, const InputRange& other) {
  if (other.lower > range.lower || (other.lower == range.lower && other.lower_strict)) {
    range.lower = other.lower;
    range.lower_strict = other.lower_strict;
  }
  if (other.upper < range.upper || (other.upper == range.upper && other.upper_strict)) {
    range.upper = other.upper;
    range.upper_strict = other.upper_strict;
  }
  return range.lower_strict || range.upper_strict ? range.lower < range.upper : range.lower <= range.upper;
}

Grid::Grid(ElementType type) {
  if (const auto* format = std::ranges::find(float_formats, type, &FloatFormat::type); format != float_formats.end()) {
    digits_ = format->digits;
    least_exponent_ = 2 - format->highest_exponent - digits_;
    highest_ = std::ldexp(2 - std::ldexp(1.0, 1 - digits_), format->highest_exponent);
    lowest_ = -highest_;
  } else if (type == ElementType::boolean) {
    digits_ = double_digits;
    highest_ = 1;
  } else if (is_integer(type)) {
    const double count = std::ldexp(1.0, std::min(bit_width(type), double_digits));
    digits_ = double_digits;
    lowest_ = is_unsigned(type) ? 0 : -count / 2;
    highest_ = lowest_ + count - 1;
  } else {
    throw Error(
        Failure::unsupported, "unsupported-input-type",
        fmt::format("a verified input must be an integer or a float of 16 bits or more, but is {}", to_string(type)));
  }
}

double Grid::snap(double value, double (*round)(double)) const {
  int exponent = 0;
  std::frexp(value, &exponent);
  const int spacing = std::max(exponent - digits_, least_exponent_);
  return std::clamp(std::ldexp(round(std::ldexp(value, -spacing)), spacing) + 0.0, lowest_, highest_);
}

double Grid::at_or_below(double value) const {
  return snap(value, [](double scaled) { return std::floor(scaled); });
}

double Grid::at_or_above(double value) const {
  return snap(value, [](double scaled) { return std::ceil(scaled); });
}

double Grid::nearest(double value) const {
  return snap(value, [](double scaled) { return std::round(scaled); });
}

std::optional<Grid::Run> Grid::inside(const InputRange& range) const {
  const double lower = least_inside(range);
  const double upper = greatest_inside(range);
  const double first = at_or_above(lower);
  if (first < lower || first > upper) return {};
  return Run{.first = first, .last = at_or_below(upper)};
}

}  // namespace nir::verifier
