#include "src/verify/network/curves.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <nir/diagnostic.hpp>

#include "tests/verify/networks.hpp"

namespace nir {
namespace {

using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64);

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Oracle {
  std::string_view curve;
  Wide (*value)(Wide z);
  std::array<double, 2> parameters{};
  std::vector<double> landmarks{0};  // Poles, inflections and jumps.
};

Wide logistic(Wide z) { return 1 / (1 + std::exp(-z)); }
Wide softplus(Wide z) { return z > 50 ? z + std::exp(-z) : std::log1p(std::exp(z)); }

// clang-format off
std::vector<Oracle> oracles() {
  constexpr double pi = std::numbers::pi;
  return {
      {"relu", [](Wide z) { return std::max<Wide>(z, 0); }},
      {"leaky_relu", [](Wide z) { return z < 0 ? -0.3 * z : z; }, {-0.3}},
      {"sigmoid", logistic},
      {"tanh", [](Wide z) { return std::tanh(z); }},
      {"exp", [](Wide z) { return std::exp(z); }, {}, {0, 709, -745}},
      {"log", [](Wide z) { return std::log(z); }, {}, {0, 1}},
      {"sqrt", [](Wide z) { return std::sqrt(z); }},
      {"reciprocal", [](Wide z) { return 1 / z; }},
      {"square", [](Wide z) { return z * z; }},
      {"power", [](Wide z) { return z * z * z; }, {3}},
      {"power", [](Wide z) { return 1 / (z * z); }, {-2}},
      {"power", [](Wide z) { return std::sqrt(std::sqrt(z)); }, {0.25}},
      {"power", [](Wide z) { return 1 / std::sqrt(z); }, {-0.5}},
      {"sin", [](Wide z) { return std::sin(z); }, {}, {0, pi / 2, -pi, 1000 * pi}},
      {"cos", [](Wide z) { return std::cos(z); }, {}, {0, pi / 2, -pi, 1000.5 * pi}},
      {"atan", [](Wide z) { return std::atan(z); }},
      {"asinh", [](Wide z) { return std::asinh(z); }},
      {"erf", [](Wide z) { return std::erf(z); }, {}, {0, 26}},
      {"gelu", [](Wide z) { return z * std::erfc(-z / std::numbers::sqrt2_v<Wide>) / 2; },
       {}, {-std::numbers::sqrt2, -0.7518, std::numbers::sqrt2}},
      {"gelu_tanh", [](Wide z) { return z * logistic(std::sqrt(8 / std::acos(-1.0L)) * (z + (0.044715L * z * z * z))); },
       {}, {-1.418504, -0.7525, 1.418504}},
      {"swish", [](Wide z) { return z * logistic(z); }, {}, {-2.399357, -1.2785, 2.399357}},
      {"mish", [](Wide z) { return z * std::tanh(softplus(z)); }, {}, {-2.256376, -1.1924, 1.490571}},
      {"softplus", softplus},
      {"softsign", [](Wide z) { return z / (1 + std::abs(z)); }},
      {"elu", [](Wide z) { return z < 0 ? 2 * std::expm1(z) : z; }, {2}},
      {"elu", [](Wide z) { return z < 0 ? -0.5L * std::expm1(z) : z; }, {-0.5}},
      {"hard_swish", [](Wide z) { return z * std::clamp<Wide>((z + 3) / 6, 0, 1); }, {}, {-3, -1.5, 3}},
      {"sign", [](Wide z) -> Wide { return (z > 0 ? 1 : 0) - (z < 0 ? 1 : 0); }},
      {"positive", [](Wide z) -> Wide { return z > 0 ? 1 : 0; }},
      {"floor", [](Wide z) { return std::floor(z); }, {}, {0, -3, 0x1p50}},
      {"ceil", [](Wide z) { return std::ceil(z); }, {}, {0, 3, 0x1p50}},
      {"round", [](Wide z) { return std::nearbyint(z); }, {}, {0.5, -1.5, 0x1p51}},
      {"trunc", [](Wide z) { return std::abs(z) <= 1000 ? std::trunc(z) : std::nanl(""); }, {-1000, 1000}, {0, -1, 1, 1000}},
      {"quantize", [](Wide z) { return std::clamp<Wide>(std::nearbyint(z), -3, 8); }, {-3, 8}, {-3, -2.5, 0.5, 7.5, 8}},
  };
}
// clang-format on

/// A point, tiny, ordinary or huge; around a landmark, from one, or anywhere.
Interval random_interval(test::Random& random, const std::vector<double>& landmarks) {
  const auto length = [&] {
    constexpr std::array<std::pair<double, double>, 5> decades{{{-320, -16}, {-16, -3}, {-2, 1}, {-1, 1.5}, {1, 300}}};
    const std::size_t kind = test::between(random, 0, decades.size());
    return kind == decades.size() ? 0 : std::pow(10, test::uniform(random, decades[kind].first, decades[kind].second));
  };
  double anchor = landmarks[test::between(random, 0, landmarks.size() - 1)];
  if (random() % 2 == 0) anchor += random() % 3 == 0 ? -length() : length();
  const double reach = length();
  return {.lower = anchor - (random() % 2 == 0 ? reach : length()), .upper = anchor + reach};
}

std::vector<double> samples_of(Interval z, const std::vector<double>& landmarks) {
  constexpr int steps = 48;
  std::vector<double> anchors = landmarks;
  for (int i = 0; i <= steps; ++i) anchors.push_back(std::lerp(z.lower, z.upper, static_cast<double>(i) / steps));
  std::vector<double> samples = anchors;
  for (int halves = -4; halves <= 4; ++halves) {
    for (const double end : {z.lower, z.upper, 0.0}) anchors.push_back(std::round(end) + (halves / 2.0));
  }
  for (const double at : std::span(anchors).subspan(samples.size())) {
    samples.insert(samples.end(), {at, std::nextafter(at, infinity), std::nextafter(at, -infinity)});
  }
  std::erase_if(samples, [&](double at) { return at < z.lower || at > z.upper; });
  return samples;
}

Wide height(Line line, Wide z) { return (line.slope * z) + line.intercept; }

class EachCurve : public testing::TestWithParam<Oracle> {
 protected:
  test::Random random = test::seeded(&rule_of(Curve(GetParam().curve)) - curve_table().data());
  ElementCurve curve{Curve(GetParam().curve), GetParam().parameters, 0};
};

TEST_P(EachCurve, SamplesLieWithinTheLinesTheRangeAndTheMinimum) {
  for (int trial = 0; trial < 250; ++trial) {
    const Interval z = random_interval(random, GetParam().landmarks);
    const Enclosure enclosure = curve.enclose(z);
    const double a = test::uniform(random, -2, 2);
    const double m = a * curve.derivative(std::lerp(z.lower, z.upper, test::uniform(random, 0, 1)));
    const Minimum minimum = curve.minimum(a, std::isfinite(m) ? m : 1, z);
    std::vector<double> samples = samples_of(z, GetParam().landmarks);
    samples.push_back(minimum.at);
    for (const Wide at : samples) {
      const Wide value = GetParam().value(at);
      const bool holds = std::isfinite(value)
                             ? height(enclosure.below, at) <= value && value <= height(enclosure.above, at) &&
                                   enclosure.values.lower <= value && value <= enclosure.values.upper &&
                                   minimum.bound <= (a * value) - ((std::isfinite(m) ? m : 1) * at)
                             : enclosure.values.upper == infinity;
      ASSERT_TRUE(holds) << fmt::format("at {} of [{}, {}]", at, z.lower, z.upper);
    }
  }
}

TEST_P(EachCurve, TheMinimumIsNearlyReached) {
  for (int trial = 0; trial < 100; ++trial) {
    const double start = test::uniform(random, -5, 5);
    const Interval z{.lower = start, .upper = start + test::uniform(random, 0, 6)};
    if (!curve.is_defined(z)) continue;
    const double a = test::uniform(random, -2, 2);
    const double m = test::uniform(random, -2, 2);
    const auto [bound, at] = curve.minimum(a, m, z);
    Wide least = infinity;
    for (const double near : {at - 1e-9, at, at + 1e-9}) {
      least = std::min(least, (a * GetParam().value(near)) - (m * near));
    }
    ASSERT_LT(least - bound, 1e-5 * (1 + std::abs(bound))) << fmt::format("[{}, {}]", z.lower, z.upper);
  }
}

TEST_P(EachCurve, SplittingClosesTheGapBetweenTheLines) {
  for (const bool keep_lower : {false, true}) {
    Interval z{.lower = curve.is_defined({.lower = -4, .upper = 4}) ? -4 : 0.25, .upper = 4};
    for (int depth = 0; depth < 20; ++depth) {
      const std::optional<Split> split = curve.split(z);
      if (!split) break;
      ASSERT_LE(split->start_of_upper, std::nextafter(split->end_of_lower, infinity));
      z = keep_lower == (depth % 2 == 0) ? Interval{z.lower, split->end_of_lower}
                                         : Interval{split->start_of_upper, z.upper};
      ASSERT_LE(z.lower, z.upper);
    }
    const Enclosure enclosure = curve.enclose(z);
    const double middle = (z.lower + z.upper) / 2;
    EXPECT_LT(height(enclosure.above, middle) - height(enclosure.below, middle), 1e-7);
  }
}

INSTANTIATE_TEST_SUITE_P(, EachCurve, testing::ValuesIn(oracles()),
                         [](const auto& test) { return fmt::format("{}_{}", test.param.curve, test.index); });

TEST(Curves, EachHasAnOracle) {
  for (const CurveRule& rule : curve_table()) {
    EXPECT_TRUE(std::ranges::contains(oracles(), rule.name, &Oracle::curve)) << rule.name;
  }
}

TEST(Curves, AreFoundByTheirNames) {
  EXPECT_EQ(Curve("relu"), Curve::relu);
  EXPECT_THROW(Curve("Relu"), Error);
}

TEST(Curves, OutsideItsDomainNothingIsBounded) {
  for (const Curve name : {Curve("log"), Curve("sqrt"), Curve("reciprocal")}) {
    const ElementCurve curve(name);
    const Interval z{.lower = -1e-300, .upper = 1};
    EXPECT_EQ(curve.range(z).lower, -infinity);
    EXPECT_EQ(curve.minimum(0, 0, z).bound, -infinity);
  }
}

TEST(Curves, AHugePowerIsNeverBoundedTooHigh) {
  // The power vanishes just above -1, where the sum of it and `z` is then about -1.
  EXPECT_LT(ElementCurve(Curve("power"), 0x1p60).minimum(1, -1, {.lower = -1, .upper = 0}).bound, -0.99);
}

TEST(Products, SamplesLieWithinThePlanesAndTheRange) {
  test::Random random = test::seeded(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const Interval x = random_interval(random, {0});
    const Interval y = random_interval(random, {0});
    const double tilt = std::clamp(test::uniform(random, -1.5, 1.5), -1.0, 1.0);
    const ProductPlane below = plane_below_product(x, y, tilt);
    const ProductPlane above = plane_above_product(x, y, tilt);
    const Interval range = product_range(x, y);
    for (int sample = 0; sample < 25; ++sample) {
      const int column = sample / 5;
      const Wide left = std::lerp(x.lower, x.upper, column / 4.0);
      const Wide right = std::lerp(y.lower, y.upper, (sample % 5) / 4.0);
      const auto on = [&](const ProductPlane& plane) {
        return (plane.x_slope * left) + (plane.y_slope * right) + plane.intercept;
      };
      const Wide value = left * right;
      ASSERT_TRUE(on(below) <= value && value <= on(above) && range.lower <= value && value <= range.upper)
          << fmt::format("[{}, {}] [{}, {}]", x.lower, x.upper, y.lower, y.upper);
    }
  }
}

TEST(Products, AFullTiltGivesMcCormicksPlanes) {
  const Interval x{.lower = 1, .upper = 2};
  const Interval y{.lower = -3, .upper = 5};
  EXPECT_NEAR(plane_below_product(x, y, -1).intercept, -x.lower * y.lower, 1e-12);
  EXPECT_NEAR(plane_above_product(x, y, 1).intercept, -x.lower * y.upper, 1e-12);
}

}  // namespace
}  // namespace nir
