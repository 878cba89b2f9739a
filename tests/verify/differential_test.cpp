#include "src/verify/reduce/differential.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <gtest/gtest.h>

namespace nir::verifier {
namespace {

constexpr std::size_t width = 5;

struct Form {
  Curve curve = Curve::relu;
  double parameter = 0;
  bool quantized = false;  // Then the second half rounds to codes from 0 to 15, in place of the curve.
};

// Two chains with nearly equal weights. The output is their difference.
Network two_chains(const Form& form, double delta, std::mt19937_64& random) {
  constexpr double steps = 8;
  std::normal_distribution<double> normal;
  Network network(width);
  std::array<LayerId, 2> last{};
  for (int depth = 0; depth < 3; ++depth) {
    std::vector<double> weights(width * width);
    for (double& weight : weights) weight = normal(random) / 2;
    for (const std::size_t half : {0, 1}) {
      const bool rounds = form.quantized && half == 1;
      for (double& weight : weights) weight = (weight + (delta * normal(random))) * (rounds && depth == 0 ? steps : 1);
      layer::Activation activation{
          .source = network.add(width, {.terms = {{last[half], DenseMap{width, width, weights}}}}),
          .curve = rounds ? Curve::quantize : form.curve};
      if (form.parameter != 0) activation.parameters.assign(width, form.parameter);
      for (std::size_t i = 0; rounds && i < width; ++i) activation.parameters.append_range(std::array{0.0, 15.0});
      last[half] = network.add(activation);
    }
  }
  const double scale = form.quantized ? -1 / steps : -1;
  network.set_output(network.add(
      width, {.terms = {{last[0], SparseMap::identity(width)}, {last[1], SparseMap::identity(width, scale)}}}));
  return network;
}

void expect_encloses_samples(const Network& network, const Box& inputs, const Box& ranges, std::mt19937_64& random) {
  std::uniform_real_distribution share(-0.5, 1.5);
  for (int sample = 0; sample < 200; ++sample) {
    std::vector<double> point(width);
    for (std::size_t i = 0; i < width; ++i) {
      point[i] = std::lerp(inputs.lower[i], inputs.upper[i], std::clamp(share(random), 0.0, 1.0));
    }
    const std::vector<double> outputs = network.evaluate(point)[network.output()];
    for (std::size_t i = 0; i < width; ++i) {
      ASSERT_LE(ranges.lower[i], outputs[i]);
      ASSERT_GE(ranges.upper[i], outputs[i]);
    }
  }
}

TEST(DifferentialBounds, EncloseTheDifferenceAndShrinkWithIt) {
  const std::array forms{Form{},
                         Form{.quantized = true},
                         Form{.curve = Curve::leaky_relu, .parameter = -1},
                         Form{.curve = Curve::leaky_relu, .parameter = 0.25},
                         Form{.curve = Curve("elu"), .parameter = 2},
                         Form{.curve = Curve("tanh")},
                         Form{.curve = Curve("gelu")},
                         Form{.curve = Curve("hard_swish")},
                         Form{.curve = Curve("sin")}};
  std::uint64_t seed = 0;
  for (const Form& form : forms) {
    for (const double radius : {0.01, 0.2, 1.0}) {
      for (const double delta : {1e-8, 0.01}) {
        SCOPED_TRACE(testing::Message() << &form - forms.data() << ' ' << radius << ' ' << delta);
        std::mt19937_64 random(++seed);
        const Network network = two_chains(form, delta, random);
        const Box inputs{.lower = std::vector(width, 0.3 - radius), .upper = std::vector(width, 0.3 + radius)};
        const std::optional<Network> relaxed = relax_differentially(network, inputs, {.threads = 1});
        ASSERT_TRUE(relaxed);
        const Box ranges = compute_bounds(*relaxed, inputs, {.threads = 1}).output;
        expect_encloses_samples(network, inputs, ranges, random);
        EXPECT_TRUE(form.quantized || ranges.upper[0] - ranges.lower[0] < 5000 * delta);
      }
    }
  }
}

}  // namespace
}  // namespace nir::verifier
