#include "src/tflite/fractions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numbers>

#include <nir/ops.hpp>

#include "src/dialect/formulas.hpp"

namespace nir::tflite {
namespace {

constexpr std::int32_t almost_one = std::numeric_limits<std::int32_t>::max();
constexpr std::int32_t one_half = 1 << 30;

std::int64_t fraction(double real, int bits = 31) { return std::llround(std::ldexp(real, bits)); }

Tensor int32_powers() { return dialect::powers_of_two(31).as(ElementType::int32); }

// For what is not negative.
Value saturating_double(Value x) { return x + node(op::Min{}, {x, almost_one - x}); }

// From Q1.30, between 1 and 2, to Q0.31. Three steps of Newton's method start from the best line.
Value reciprocal_of_mantissa(Value mantissa) {
  Value x = high_product(mantissa, fraction(-32.0 / 17, 29)) + fraction(48.0 / 17, 29);
  for (int step = 0; step < 3; ++step) x = x + (high_product(x, (1 << 29) - high_product(mantissa, x)) * 4);
  return saturating_double(x);
}

}  // namespace

std::int64_t high_product(std::int64_t a, std::int64_t b, int bits) {
  return ((a * b) + (std::int64_t{1} << (bits - 1))) >> bits;
}

std::int64_t shifted_right(std::int64_t x, int bits) {
  const std::int64_t magnitude = (std::abs(x) + ((std::int64_t{1} << bits) / 2)) >> bits;
  return x < 0 ? -magnitude : magnitude;
}

// A Taylor polynomial around -1/8 takes what is left of whole quarters, and each bit of those is a further factor.
std::int32_t exponential(std::int64_t x, int bits, int whole_bits) {
  const std::int64_t one = (std::int64_t{1} << bits) - 1;
  const std::int64_t quarter = std::int64_t{1} << (bits - whole_bits - 2);
  if (x == 0) return static_cast<std::int32_t>(one);
  if (x < -128 * quarter) return 0;
  const auto times = [&](std::int64_t a, std::int64_t b) { return high_product(a, b, bits); };
  const auto constant = [&](double real) { return shifted_right(fraction(real), 31 - bits); };
  const std::int64_t rest = (x & (quarter - 1)) - quarter;
  const std::int64_t t = (rest * (1 << whole_bits)) + constant(0.125);
  const std::int64_t square = times(t, t);
  const std::int64_t higher = shifted_right(times(square, square), 2) + times(square, t);
  const std::int64_t series = t + shifted_right(times(higher, constant(1.0 / 3)) + square, 1);
  const std::int64_t centre = constant(std::exp(-0.125));
  std::int64_t result = std::min(centre + times(centre, series), one);
  for (int bit = 0; bit < 7; ++bit) {
    if (((rest - x) & (quarter << bit)) != 0) result = times(result, constant(std::exp(-std::ldexp(0.25, bit))));
  }
  return static_cast<std::int32_t>(result);
}

Value high_product(const Argument& a, const Argument& b) { return node(op::DoublingHighMul{}, {a, b}); }

Value headroom(Value x) {
  const Value is_less = node(op::Max{}, {x, 1}) < int32_powers();
  return node(op::ReduceSum{}, {cast(is_less, ElementType::int32), Tensor::list(Extents{-1})});
}

Value power_of_two(Value exponent) { return gather(int32_powers(), exponent); }

Value shifted_right(Value x, Value bits) {
  const Value divisor = power_of_two(bits);
  const Value half = divisor / 2;
  const Value below = x - half;
  const Value above = x + half;
  return where(x < 0, below, above) / divisor;
}

Value shifted_right(Value x, int bits) { return shifted_right(x, x.builder->constant(Tensor::scalar(bits))); }

Scaled reciprocal(Value x) {
  const Value room = headroom(x);
  return {.mantissa = reciprocal_of_mantissa(x * power_of_two(room)), .shift = 11 - room};
}

// Five steps of Newton's method in Q3.28, on the number as shifted by pairs of bits to between 1/4 and 1.
Scaled reciprocal_root(Value x) {
  const Value at_least_two = node(op::Max{}, {x, 2});
  const Value pairs = (headroom(at_least_two) / 2) - 1;
  const Value quartered = at_least_two / 4;
  const Value widened = at_least_two * power_of_two(relu(pairs) * 2);
  const Value half_input = ((where(pairs < 0, quartered, widened) / 2) + 1) / 2;
  Value root = x.builder->constant(Tensor::scalar(1 << 28));
  for (int step = 0; step < 5; ++step) {
    const Value cube = high_product(high_product(root, root), root) * 64;
    const Value larger = high_product(root, 3 << 27);
    root = (larger - high_product(half_input, cube)) * 8;
  }
  const Value unshifted = high_product(root, fraction(1 / std::numbers::sqrt2));
  const Value mantissa = unshifted * power_of_two(relu(pairs - 11));
  const Value is_small = x < 2;
  return {.mantissa = where(is_small, almost_one, mantissa), .shift = relu(11 - pairs)};
}

// The number is taken to within a quarter of an octave of 2^(-1/4), where a rational function gives its logarithm.
Value logarithm(Value x) {
  const std::int64_t root_half = fraction(1 / std::numbers::sqrt2);
  const std::int64_t centre = fraction(std::pow(0.5, 0.25));
  const Value room = headroom(x);
  const Value normal = x * power_of_two(room);
  const Value is_upper = equal(headroom(high_product(x, root_half)), room);
  const Value raised = saturating_double(high_product(normal, root_half));
  const Value r = where(is_upper, node(op::Min{}, {normal, raised}), raised);
  const Value quarters = ((11 - room) * 4) + 1;
  const Value octaves = where(is_upper, quarters + 2, quarters) * (1 << 23);

  const Value q = (r - centre) * 2;
  const Value mean = (((r - one_half) + (centre - one_half + 1)) / 2) + one_half;
  const Value square = high_product(q, q);
  const Value cubic = high_product(high_product(q, square), fraction(11.0 / 240 * std::pow(2, 0.25)));
  const Value numerator = high_product(q, r) + cubic;
  const Value inner = high_product(square, fraction(std::pow(2, 0.25) / 20)) + q;
  const Value linear = high_product(q, fraction(std::pow(2, 0.25) / 4));
  const Value excess = high_product(mean, inner + fraction((2 / std::pow(2, 0.25)) - std::pow(2, 0.25))) + linear;
  const Value inverse = reciprocal_of_mantissa((excess / 2) + one_half);
  const Value rest = high_product(shifted_right(numerator, 6), inverse);
  return (high_product(octaves, fraction(std::numbers::ln2)) + rest) * 2;
}

}  // namespace nir::tflite
