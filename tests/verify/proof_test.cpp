#include <chrono>

#include <gmock/gmock.h>
#include <nir/verify.hpp>

#include "checker/check.hpp"
#include "src/io/zstd.hpp"
#include "src/verify/network/curves.hpp"
#include "tests/support/scratch.hpp"
#include "tests/verify/enumeration.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

Query reaching(const Box& box, const Number& threshold) {
  return conjunction_over(box, {{.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = -threshold}});
}

/// The failing step, or nothing if the proof is valid.
std::string fault_in(const Proof& proof, const Network& network, const Query& query) {
  const Scratch scratch;
  proof.save(scratch.folder() / "proof");
  recheck::Reader reader({}, 0, io::open_zstd_file(scratch.folder() / "proof"));
  try {
    recheck::check(network, query, reader);
    return {};
  } catch (const recheck::Invalid& invalid) {
    return invalid.what();
  }
}

/// The output reaches the first threshold, but not the second.
void expect_checked(const Network& network, const Box& box, const Number& reached, const Number& unreached) {
  const VerifyResult result =
      verify(network, reaching(box, unreached), {.timeout = std::chrono::seconds(60), .proof = true});
  ASSERT_TRUE(result.proof) << result.why_no_proof;
  EXPECT_EQ(fault_in(*result.proof, network, reaching(box, unreached)), "");
  EXPECT_NE(fault_in(*result.proof, network, reaching(box, reached)), "");
}

TEST(Proof, OfARandomNetworkHoldsForItsOwnThresholdAndNotForTheMaximum) {
  Random random = seeded(41);
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Network network = random_network(random, 2, between(random, 1, 3));
    const double greatest = greatest_minimum(network, cube(2), {0, 0});
    const double margin = (trial % 3 == 0 ? 1e-6 : 1e-2) * (1 + std::abs(greatest));
    const std::size_t copies = trial % 2 == 0 ? 1 : 128;
    expect_checked(widened(network, copies), cube(2 * copies), Number(greatest - (margin / 100)),
                   Number(greatest + margin));
  }
}

TEST(Proof, CoversEverySmoothCurve) {
  for (const CurveRule& rule : curve_table()) {
    if (rule.kind != CurveKind::smooth) continue;
    SCOPED_TRACE(rule.name);
    // The curve less itself is zero, which only narrow ranges can show.
    const Box box{.lower = {rule.is_defined ? 0.25 : -3.5}, .upper = {3.5}};
    Network network(1);
    const LayerId z = dense(network, Network::input, {{1}, {1}});
    dense(
        network,
        network.add({.source = z, .curve = Curve(rule.name), .parameters = std::vector(2 * rule.parameter_count, 1.5)}),
        {{1, -1}});
    expect_checked(network, box, Number(0), Number(1e-3));
    expect_checked(network, {.lower = {1}, .upper = {1}}, Number(0), Number(1e-6));
  }
}

TEST(Proof, CoversARootOfASumOfSquares) {
  Network network(2);
  const LayerId sum = dense(network, network.add({.source = Network::input, .curve = Curve("square")}), {{1, 1}});
  dense(network, network.add({.source = sum, .curve = Curve("sqrt")}), {{1}});
  expect_checked(network, cube(2), Number(1.41), Number(1.42));
}

TEST(Proof, IsExactWhereOnlyStrictnessDecides) {
  Network network(2);
  dense(network, relu(network, dense(network, Network::input, {{1, 1}, {1, -1}})), {{1, 1}});
  Query query = reaching(cube(2), Number(2));
  query.constraints.front().strict = true;
  const VerifyResult result = verify(network, query, {.proof = true});
  ASSERT_TRUE(result.proof);
  EXPECT_EQ(fault_in(*result.proof, network, query), "");
  EXPECT_THAT(fault_in(*result.proof, network, reaching(cube(2), Number(2))), ::testing::HasSubstr("Farkas"));
}

TEST(Proof, IsMissingWithAReason) {
  Network network(1);
  network.set_output(network.add({.source = Network::input, .curve = Curve("floor")}));
  const VerifyResult stepped = verify(network, reaching(cube(1), Number(2)), {.proof = true});
  EXPECT_EQ(stepped.verdict, Verdict::unsat);
  EXPECT_FALSE(stepped.proof);
  EXPECT_THAT(stepped.why_no_proof, ::testing::HasSubstr("\"floor\""));
  EXPECT_THAT(verify(network, reaching(cube(1), Number(0)), {.proof = true}).why_no_proof,
              ::testing::HasSubstr("is sat"));
  EXPECT_EQ(verify(network, reaching(cube(1), Number(2))).why_no_proof, "");
}

}  // namespace

}  // namespace nir::test
