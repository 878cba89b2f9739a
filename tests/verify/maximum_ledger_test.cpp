#include "src/verify/proof/maximum_ledger.hpp"

#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>

#include <gmock/gmock.h>

#include "src/verify/proof/verdict.hpp"

namespace nir::test {
namespace {

using namespace verifier;
using Effort = MaximumLedger::Effort;

/// On [0, 16]: 5 at `peak`, and 1 elsewhere. Only a search sees that exactly; the bound adds the width of the box.
MaximumLedger::Objective spike(double peak, bool is_discrete) {
  const auto maximum = [=](const Box& box) { return box.lower[0] <= peak && peak <= box.upper[0] ? 5.0 : 1.0; };
  const auto bound = [=](const Box& box, Effort) {
    return MaximumLedger::Estimate{.bound = maximum(box) + box.upper[0] - box.lower[0]};
  };
  const auto search = [=](const Box& box, const Number& limit, MaximumLedger::TimeBudget) {
    return VerifyResult{.verdict = Number(maximum(box)) > limit ? Verdict::sat : Verdict::unsat};
  };
  return {.cover = {{.lower = {0}, .upper = {16}}}, .is_discrete = is_discrete, .bound = bound, .search = search};
}

void take_random_step(MaximumLedger& ledger, std::mt19937& random) {
  const auto choice = random() % 8;
  if (choice == 0) ledger.set_aside();
  if (choice == 1) ledger.tighten(Effort::full);
  if (choice == 2) ledger.ask(Number(static_cast<double>(random() % 8)), {});
  if (choice >= 3) ledger.split(choice == 3 ? 1 : 0);
}

TEST(MaximumLedger, NoOrderOfStepsLosesThePartWithTheMaximum) {
  for (unsigned seed = 0; seed < 17 * 20; ++seed) {
    std::mt19937 random(seed);
    const bool is_discrete = seed % 2 == 0;
    MaximumLedger ledger(spike(is_discrete ? seed % 17 : (seed % 33) / 2.0, is_discrete), {});
    for (int step = 0; step < 100; ++step) {
      take_random_step(ledger, random);
      ASSERT_GE(ledger.bound(), 5) << seed;
      ASSERT_FALSE(is_unsat(ledger.within(Number(4.5)))) << seed;
    }
  }
}

TEST(MaximumLedger, APartThatIsSetAsideStillCounts) {
  MaximumLedger ledger(spike(3, false), {});
  ASSERT_TRUE(ledger.split(0));
  ledger.set_aside();  // [0, 8], whose bound is 5 + 8.
  EXPECT_TRUE(is_unsat(ledger.ask(Number(1.0), {}).verdict));
  ledger.set_aside();
  EXPECT_EQ(ledger.current(), nullptr);
  EXPECT_EQ(ledger.bound(), 13);
  EXPECT_EQ(ledger.within(Number(12.0)), Verdict::unknown);
}

TEST(MaximumLedger, SplitsIntegersDownToTheMaximum) {
  MaximumLedger ledger(spike(9, true), {});
  while (ledger.current() != nullptr) {
    if (!ledger.split(0)) ledger.set_aside();
  }
  EXPECT_EQ(ledger.bound(), 5);
  EXPECT_TRUE(is_unsat(ledger.within(Number(5.0))));
}

TEST(MaximumLedger, ABoundThatFailsProvesNothing) {
  MaximumLedger::Objective objective = spike(3, false);
  objective.bound = [](const Box& box, Effort) -> MaximumLedger::Estimate {
    if (box.lower[0] > 0) throw std::runtime_error("out of memory");
    return {.bound = box.upper[0] < 16 ? 0 : std::numeric_limits<double>::quiet_NaN()};
  };
  MaximumLedger ledger(objective, {});
  ledger.tighten(Effort::quick);
  EXPECT_THROW(ledger.split(0), std::runtime_error);
  EXPECT_TRUE(std::isinf(ledger.bound()));
}

TEST(MaximumLedger, NoPartsProveNothing) {
  EXPECT_EQ(MaximumLedger().within(Number(1e300)), Verdict::unknown);
  EXPECT_EQ(MaximumLedger({.cover = {}}, {}).within(Number(1e300)), Verdict::unknown);
}

TEST(MaximumLedger, KeepsALimitThatIsNoDouble) {
  const Number limit = Number(16.0) / Number(3.0);
  MaximumLedger ledger(spike(3, false), {});
  ledger.ask(limit, {});
  EXPECT_EQ(ledger.bound(), limit.rounded_up());
  EXPECT_TRUE(is_unsat(ledger.within(limit)));
  EXPECT_EQ(ledger.within(limit - Number(1e-30)), Verdict::unknown);
  EXPECT_TRUE(is_unsat(MaximumLedger(spike(3, false), ledger).within(limit)));
}

}  // namespace
}  // namespace nir::test
