#include "src/tflite/short_curves.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/tflite/fractions.hpp"

namespace nir::tflite {
namespace {

constexpr std::int64_t short_half = 32'768;  // of the codes
constexpr std::int64_t short_one = 32'767;   // in Q0.15, as near as it gets

std::int64_t within_short(std::int64_t x) { return std::clamp(x, -short_half, short_one); }

// 2 / (1 + x) in Q2.13 of Q0.15, by three steps of Newton's method.
std::int64_t twice_reciprocal(std::int64_t x) {
  const auto constant = [](double real) { return std::llround(std::ldexp(real, 13)); };
  const std::int64_t half = (x + short_half) / 2;
  std::int64_t y = constant(48.0 / 17) + high_product(half, constant(-32.0 / 17), 15);
  for (int step = 0; step < 3; ++step) {
    y += within_short(4 * high_product(y, constant(1) - high_product(half, y, 15), 15));
  }
  return y;
}

std::int64_t fixed_logistic(std::int64_t x) {
  if (x == 0) return short_half / 2;
  const std::int64_t upper = within_short(2 * twice_reciprocal(exponential(-std::abs(x), 15, 3)));
  return x > 0 ? upper : short_one - upper;
}

std::int64_t fixed_tanh(std::int64_t x, int whole_bits) {
  if (x == 0) return 0;
  const std::int64_t size = within_short(4 * (twice_reciprocal(exponential(-std::abs(x), 15, whole_bits + 1)) - 8192));
  return x > 0 ? size : -size;
}

// The logistic function at `i / 24`, in 16 bits. Each knot is moved by half of the error of the chord that follows it.
const Extents& logistic_knots() {
  static const Extents knots = [] {
    const auto at = [](double i) { return 65'536 / (1 + std::exp(-i / 24)); };
    Extents all(256, 65'535);
    for (int i = 0; i < 255; ++i) all[i] = std::llround(at(i) + ((at(i + 0.5) - ((at(i) + at(i + 1)) / 2)) / 2));
    return all;
  }();
  return knots;
}

// Between those knots, with `bits` further bits in the position and in the result.
std::int64_t between_knots(std::int64_t position, int bits, std::int64_t beyond) {
  const Extents& knots = logistic_knots();
  const std::int64_t i = position >> bits;
  if (i >= 255) return beyond << bits;
  return (knots[i] << bits) + ((position - (i << bits)) * (knots[i + 1] - knots[i]));
}

// From codes to steps of `2^-12 / 3`, by a factor of 15 bits.
struct KnotSteps {
  KnotSteps(float scale, int most_exact_shift) {
    const auto exact_shift = static_cast<int>(12 + std::lround(std::log2(scale)));
    if (is_near_power_of_two(scale) && exact_shift >= 0 && exact_shift <= most_exact_shift) {
      factor = std::int64_t{3} << exact_shift;
      return;
    }
    double real = scale * 4096.0 * 3;
    for (; real <= 32'767.0 / 2 && shift <= 30; ++shift) real *= 2;
    require(real >= 1 && real <= 32'767 && shift <= 30, Fault::unsupported,
            "its codes are {} apart, which TFLite's kernel cannot hold", scale);
    factor = static_cast<std::int64_t>(real);
  }

  std::int64_t of(std::int64_t code) const { return ((code * factor) + ((std::int64_t{1} << shift) / 2)) >> shift; }

  std::int64_t factor = 0;
  int shift = 0;
};

// Interpolates between 513 knots, each of which is moved by half of the error of the chord that follows it.
Tensor softmax_table(double (*function)(double), float width, std::int64_t zero_point) {
  const double scale = width / 65'535;
  const double low = scale * static_cast<double>(-short_half - zero_point);
  const double high = scale * static_cast<double>(short_one - zero_point);
  const double step = (high - low) / 512;
  const double to_codes = 65'536 / (65'535 * double{2.0F / 65'535});
  const auto at = [&](double x) { return function(x) * to_codes; };
  Extents knots;
  for (int i = 0; i < 512; ++i) {
    const double x = low + (i * step);
    const double own = std::round(at(x));
    const double chord = std::round((at(low + ((i + 1) * step)) + own) / 2);
    knots.push_back(within_short(std::llround(own - std::round((chord - std::round(at(x + (step / 2)))) / 2))));
  }
  knots.push_back(within_short(std::llround(at(high))));
  return short_table([knots](std::int64_t code) {
    const std::int64_t i = 256 + (code >> 7);
    return knots[i] + ((((knots[i + 1] - knots[i]) * (code & 127)) + 64) >> 7);
  });
}

}  // namespace

Tensor short_table(std::function<std::int64_t(std::int64_t)> entry) {
  return Tensor::deferred(ElementType::int16, {2 * short_half}, [entry = std::move(entry)](std::span<std::byte> bytes) {
    std::vector<std::int16_t> entries;
    for (std::int64_t code = -short_half; code < short_half; ++code) {
      entries.push_back(static_cast<std::int16_t>(within_short(entry(code))));
    }
    std::memcpy(bytes.data(), entries.data(), bytes.size());
  });
}

Value in_short_table(const Tensor& table, Value codes) {
  const Value positions = converted(codes, ElementType::int32) + short_half;
  return converted(gather(table, positions), dialect::element_of(codes));
}

Tensor gate_logistic() {
  static const Tensor table = short_table(fixed_logistic);
  return table;
}

Tensor gate_tanh(int whole_bits) {
  static const auto tables = [] {
    std::array<Tensor, 7> all;
    for (int bits = 0; Tensor& table : all) table = short_table(std::bind_back(fixed_tanh, bits++));
    return all;
  }();
  return tables.at(whole_bits);
}

Tensor interpolated_logistic(float input_scale) {
  return short_table([steps = KnotSteps(input_scale, 0)](std::int64_t code) {
    const std::int64_t x = steps.of(code);
    const std::int64_t upper = between_knots(std::abs(x), 9, 65'534);
    return (x >= 0 ? upper + 512 : (1 << 25) - upper + 511) >> 10;
  });
}

Tensor interpolated_tanh(float input_scale) {
  return short_table([steps = KnotSteps(input_scale, 1)](std::int64_t code) {
    const std::int64_t x = steps.of(code);
    const std::int64_t size = between_knots(std::abs(x), 8, 65'535) - (1 << 23);
    return (x >= 0 ? size + 128 : 127 - size) >> 8;
  });
}

bool is_near_power_of_two(float scale) { return std::abs(std::log2(scale) - std::round(std::log2(scale))) < 1e-3F; }

Tensor softmax_exponentials() {
  static const Tensor table = softmax_table([](double x) { return std::exp(x); }, 10, short_one);
  return table;
}

Tensor softmax_reciprocals() {
  static const Tensor table = softmax_table([](double x) { return 1 / (1 + x); }, 1, -short_half);
  return table;
}

}  // namespace nir::tflite
