#include <cmath>
#include <limits>
#include <vector>

#include <gmock/gmock.h>
#include <nir/activations.hpp>
#include <nir/diagnostic.hpp>
#include <nir/layers.hpp>

namespace nir {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Reals = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();

auto near(double value) { return DoubleNear(value, 1e-12); }

TEST(Activations, EachElementHasItsOwnParameter) {
  const layer::Activation leaky{.curve = Curve::leaky_relu, .parameters = {0.5, -1, 0.25}};
  EXPECT_THAT(values_at(leaky, Reals{-2, -3, 4}), ElementsAre(-1, 3, 4));
  EXPECT_THAT(derivatives_at(leaky, Reals{-2, -3, 4}), ElementsAre(0.5, -1, 1));
}

TEST(Activations, AStepIsFlat) { EXPECT_THAT(derivatives_at({.curve = Curve("floor")}, Reals{0.5}), ElementsAre(0)); }

TEST(Activations, AnUnstableReluLiesUnderItsChord) {
  const auto [below, above, values] = relax({}, {.lower = {-1, 1, -2}, .upper = {3, 2, -1}});
  EXPECT_THAT(above.slopes, ElementsAre(near(0.75), near(1), 0));
  EXPECT_THAT(above.intercepts, ElementsAre(near(0.75), near(0), near(0)));
  EXPECT_THAT(below.slopes, ElementsAre(near(1), near(1), 0));
  EXPECT_THAT(values.upper, ElementsAre(near(3), near(2), near(0)));
}

TEST(Activations, NothingIsClaimedOutsideADomain) {
  const LinearRelaxation relaxation = relax({.curve = Curve("log")}, {.lower = {-1}, .upper = {1}});
  EXPECT_THAT(relaxation.below.intercepts, ElementsAre(-infinity));
  EXPECT_THAT(relaxation.above.intercepts, ElementsAre(infinity));
}

TEST(Activations, RefuseWhatDoesNotFit) {
  const layer::Activation leaky{.curve = Curve::leaky_relu, .parameters = {NAN}};
  EXPECT_THAT([&] { values_at(leaky, Reals{1, 2}); }, ThrowsMessage<Error>(HasSubstr("must be 2, but is 1")));
  EXPECT_THAT([&] { relax(leaky, {.lower = {0}, .upper = {1}}); }, ThrowsMessage<Error>(HasSubstr("finite")));
  EXPECT_THROW(relax({}, {.lower = {0, 0}, .upper = {1}}), Error);
  EXPECT_THROW(relax({}, {.lower = {1}, .upper = {0}}), Error);
}

TEST(Products, AreThoseOfTheMatrix) {
  // Each is {{1, 2, 0}, {0, 1, 2}}.
  const std::vector<LinearMap> maps{
      DenseMap{.rows = 2, .columns = 3, .weights = {1, 2, 0, 0, 1, 2}},
      SparseMap{.columns = 3, .row_starts = {0, 2, 5}, .entries = {{0, 1}, {1, 2}, {1, 1}, {2, 3}, {2, -1}}},
      ConvolutionMap{.width = {.input = 3, .output = 2, .kernel = 2}, .weights = {1, 2}}};
  for (const LinearMap& map : maps) {
    EXPECT_THAT(multiply(map, Reals{1, 10, 100}), ElementsAre(21, 210));
    EXPECT_THAT(multiply_transposed(map, Reals{1, 10}), ElementsAre(1, 12, 20));
    EXPECT_THROW(multiply(map, Reals{1, 10}), Error);
    EXPECT_THROW(multiply_transposed(map, Reals{1, 10, 100}), Error);
  }
}

TEST(Products, RefuseAMalformedMap) {
  EXPECT_THROW(multiply(DenseMap{.rows = 2, .columns = 1, .weights = {1}}, Reals{1}), Error);
  EXPECT_THROW(multiply(DenseMap{.rows = 1UZ << 63U, .columns = 2}, Reals{1, 1}), Error);
  EXPECT_THROW(multiply(ConvolutionMap{.width = {.stride = 0}, .weights = {1}}, Reals{1}), Error);
}

}  // namespace
}  // namespace nir
