#include <cmath>
#include <limits>
#include <vector>

#include <gmock/gmock.h>
#include <nir/diagnostic.hpp>
#include <nir/linear_bounds.hpp>

namespace nir {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::uint32_t hidden = 2;

auto near(double value) { return DoubleNear(value, 1e-12); }

/// `curve(weight * x) + curve(x - 1)`
Network two_neurons(Curve curve = Curve::relu, double weight = 1) {
  Network network(1);
  const LayerId z =
      network.add(2, {.terms = {{0, DenseMap{.rows = 2, .columns = 1, .weights = {weight, 1}}}}, .bias = {0, -1}});
  network.add(layer::Activation{.source = z, .curve = curve});
  network.set_output(network.add(1, {.terms = {{hidden, DenseMap{.rows = 1, .columns = 2, .weights = {1, 1}}}}}));
  return network;
}

class LinearBoundsTest : public testing::Test {
 protected:
  LinearBounds under(const std::vector<NeuronRange>& splits) const {
    return bounder.bound(box, negated, splits).value_or(LinearBounds{});
  }

  LinearBounder bounder{two_neurons()};
  Box box{.lower = {-1}, .upper = {3}};
  DenseMap negated{.rows = 1, .columns = 1, .weights = {-1}};
};

TEST_F(LinearBoundsTest, TakeTheChordsOfUnstableNeurons) {
  // The chords are 3/4 (x + 1) and 1/2 (x + 1).
  const LinearBounds bounds = under({});
  EXPECT_THAT(bounds.weights.weights, ElementsAre(near(-1.25)));
  EXPECT_THAT(bounds.offsets, ElementsAre(near(-1.25)));
  EXPECT_THAT(bounds.lower, ElementsAre(near(-5)));
  EXPECT_THAT(bounds.pre_activations.at(hidden).lower, ElementsAre(near(-1), near(-2)));
  EXPECT_THAT(bounds.coefficients.at(hidden).weights, ElementsAre(-1, -1));
  EXPECT_TRUE(bounds.pre_activations.at(1).lower.empty());
}

TEST_F(LinearBoundsTest, AreExactOnceEveryNeuronIsSplit) {
  const LinearBounds bounds = under({{.neuron = {hidden, 0}, .lower = 0}, {.neuron = {hidden, 1}, .upper = 0}});
  EXPECT_THAT(bounds.weights.weights, ElementsAre(near(-1)));
  EXPECT_THAT(bounds.offsets, ElementsAre(near(0)));
  EXPECT_THAT(bounds.coefficients.at(hidden).weights, ElementsAre(-1, 0));
}

TEST_F(LinearBoundsTest, AreNoneWhereNoInputMeetsTheSplits) {
  EXPECT_FALSE(bounder.bound(box, negated, std::vector{NeuronRange{.neuron = {hidden, 1}, .lower = 2.5}}));
  EXPECT_FALSE(bounder.bound(box, negated, std::vector{NeuronRange{.neuron = {hidden, 1}, .lower = 1, .upper = 0}}));
  EXPECT_TRUE(bounder.bound(box, negated, std::vector{NeuronRange{.neuron = {hidden, 1}, .lower = 2}}));
}

TEST_F(LinearBoundsTest, OfAConstraintTakeItsInputsAndItsBound) {
  const std::vector<Constraint> rows{
      {.inputs = {{0, Number(1.25)}}, .outputs = {{0, Number(-1.0)}}, .bound = Number(-2.0)}};
  EXPECT_THAT(bounder.bound(box, rows).value_or(LinearBounds{}).lower, ElementsAre(near(0.75)));
}

TEST_F(LinearBoundsTest, ClaimNothingOfANetworkThatMayHaveNoValue) {
  for (const Network& network : {two_neurons(Curve("sqrt")), two_neurons(Curve::relu, NAN)}) {
    EXPECT_THAT(LinearBounder(network).bound(box, negated).value_or(LinearBounds{}).lower, ElementsAre(-infinity));
  }
}

TEST_F(LinearBoundsTest, RefuseWhatDoesNotFit) {
  EXPECT_THAT([&] { under({{.neuron = {1, 0}}}); }, ThrowsMessage<Error>(HasSubstr("layer 1 is not")));
  EXPECT_THAT([&] { under({{.neuron = {9, 0}}}); }, ThrowsMessage<Error>(HasSubstr("layer 9 is not")));
  EXPECT_THAT([&] { under({{.neuron = {hidden, 2}}}); }, ThrowsMessage<Error>(HasSubstr("element 2")));
  EXPECT_THROW(under({{.neuron = {hidden, 0}, .lower = NAN}}), Error);
  EXPECT_THROW(bounder.bound({.lower = {0}, .upper = {infinity}}, negated), Error);
  EXPECT_THROW(bounder.bound({.lower = {0, 0}, .upper = {1, 1}}, negated), Error);
  EXPECT_THROW(bounder.bound(box, DenseMap{.rows = 1, .columns = 2, .weights = {1, 1}}), Error);
  EXPECT_THROW(bounder.bound(box, DenseMap{.rows = 1, .columns = 1, .weights = {NAN}}), Error);
  EXPECT_THROW(bounder.bound(box, std::vector{Constraint{.outputs = {{1, Number(1.0)}}}}), Error);
}

}  // namespace
}  // namespace nir
