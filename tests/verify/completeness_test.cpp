// Networks with too many inputs to split, whose true maximum is known by enumerating their activation patterns.

#include <chrono>
#include <random>
#include <span>
#include <vector>

#include <gtest/gtest.h>
#include <nir/builder.hpp>
#include <nir/lower.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/pooling.hpp>

#include "src/verify/tasks/solve.hpp"
#include "tests/verify/enumeration.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

constexpr std::size_t copies = 64;

/// From two channels of one pixel to two numbers, through a residual block on an image of three by three.
Network random_convolutional_network(Random& random) {
  Builder builder;
  const auto weights = [&](const Extents& extents, float low = -1, float high = 1) {
    std::vector<float> values(static_cast<std::size_t>(element_count(extents)));
    for (float& value : values) value = std::uniform_real_distribution(low, high)(random);
    return builder.constant(Tensor::of(extents, values));
  };
  const auto rectified = [&](Value value) { return builder.add(op::Relu{}, {value}); };
  const Value input = builder.input("x", Type::tensor(ElementType::float32, Dims{1, 2, 1, 1}));
  const Value seed = rectified(builder.add(op::ConvTranspose{}, {input, weights({2, 1, 2, 2}), weights({1}, 0, 0.5F)}));
  const Value image = builder.add(op::ConvTranspose{.pads = {1, 1, 1, 1}, .strides = {2, 2}},
                                  {seed, weights({1, 2, 3, 3}), weights({2}, -0.2F, 0.2F)});
  const Value filtered = builder.add(op::Conv{.pads = {1, 1, 1, 1}}, {rectified(image), weights({2, 2, 3, 3})});
  const Value normalized =
      builder.add(op::BatchNormalization{}, {filtered, weights({2}), weights({2}), weights({2}), weights({2}, 1, 2)});
  const Value block = builder.add(op::Add{}, {normalized, image});
  const Value pooled =
      between(random, 0, 1) == 0
          ? builder.add(op::MaxPool{.kernel_shape = {2, 2}, .pads = {0, 0, 1, 1}, .strides = {2, 2}}, {block})
          : builder.add(op::AveragePool{.kernel_shape = {2, 2}}, {rectified(block)});
  builder.output("y", builder.add(op::Conv{}, {pooled, weights({2, 2, 2, 2})}));
  return lower(builder.finish());
}

/// Whether the first output and another can both reach the threshold.
Verdict verdict_on(const Network& network, std::uint32_t other, double threshold, bool replays_fail) {
  std::vector<Constraint> constraints;
  for (std::uint32_t output = 0; output <= other; ++output) {
    constraints.push_back({.outputs = {{.index = output, .coefficient = Number(-1)}}, .bound = Number(-threshold)});
  }
  const auto run = [&](std::span<const double> inputs) {
    return replays_fail ? std::vector(2, threshold - 1) : network.evaluate(inputs)[network.output()];
  };
  const verifier::Runnable model{.input_types = std::vector(network.input_size(), ElementType::float64), .run = run};
  const Query query = conjunction_over(cube(network.input_size()), constraints);
  // A search that cannot end has long passed the maximum when it is cut short.
  const auto timeout = replays_fail ? std::chrono::milliseconds(40) : std::chrono::milliseconds(60'000);
  const verifier::FusedNetwork fused = verifier::fuse(network);
  return verifier::solve({.query = query, .network = network, .fused = fused}, model,
                         {.timeout = timeout, .threads = 2})
      .verdict;
}

// The attack often ends a search before a proof could go wrong. Where no replay succeeds, only a wrong proof can.
void expect_sharp_verdicts(const Network& network, std::uint32_t other) {
  constexpr double margin = 1e-6;
  const double greatest = greatest_minimum(network, cube(2), {0, other});
  const Network wide = widened(network, copies);
  EXPECT_EQ(verdict_on(wide, other, greatest + margin, false), Verdict::unsat);
  EXPECT_EQ(verdict_on(wide, other, greatest - margin, false), Verdict::sat);
  EXPECT_NE(verdict_on(wide, other, greatest - margin, true), Verdict::unsat);
}

TEST(Completeness, SplittingNeuronsAgreesWithEnumeration) {
  Random random = seeded(31);
  for (std::uint32_t trial = 0; trial < 40 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    expect_sharp_verdicts(random_network(random, 2, between(random, 2, 3)), trial % 2);
  }
}

TEST(Completeness, ConvolutionsPoolsAndResidualsAgreeWithEnumeration) {
  Random random = seeded(32);
  for (std::uint32_t trial = 0; trial < 10 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    expect_sharp_verdicts(random_convolutional_network(random), trial % 2);
  }
}

}  // namespace
}  // namespace nir::test
