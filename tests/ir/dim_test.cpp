#include <array>
#include <cstdint>
#include <limits>
#include <random>

#include <gtest/gtest.h>
#include <nir/dim.hpp>

#include "nir/polynomial.hpp"
#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

class Dimension : public testing::Test {
 protected:
  const Dim n = Dim::symbol("N");
  const Dim h = Dim::symbol("H");
};

constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();

TEST_F(Dimension, PrintsInNormalForm) {
  EXPECT_EQ(to_string(n + n + 1), "2*N + 1");
  EXPECT_EQ(to_string((h - 1) / 2 + 1), "(H + 1)/2");
  EXPECT_EQ(to_string((n + 1) * (n - 1)), "N*N - 1");
  EXPECT_EQ(to_string(h / 2 * 3), "3*(H/2)");
  EXPECT_EQ(to_string(-(h / 2)), "-(H/2)");
  EXPECT_EQ(to_string(max(n - 1, 0)), "max(N - 1, 0)");
  EXPECT_EQ(to_string(Dims{n, 0, Dim()}), "[N,0,?]");
}

TEST_F(Dimension, CancelsWhatIsExact) {
  EXPECT_EQ(n * h * 32 / (h * 8), n * 4);
  EXPECT_EQ(n + 3 - n, 3);
  EXPECT_EQ(h / 2 / 2, h / 4);
  EXPECT_EQ(min(n, highest), n);
  EXPECT_EQ(max(n, -1), n);
}

TEST_F(Dimension, IsUnknownWhereArithmeticFails) {
  EXPECT_TRUE((Dim(highest) + 1).is_unknown());
  EXPECT_TRUE((n * highest * 2).is_unknown());
  EXPECT_TRUE((Dim(-highest - 1) / -1).is_unknown());
  EXPECT_TRUE((n / 0).is_unknown());
  Dim growing = n + h;
  for (int i = 0; i < 100; ++i) growing = growing * growing;
  EXPECT_TRUE(growing.is_unknown());
}

TEST_F(Dimension, ComparesOnlyWhatIsCertain) {
  EXPECT_TRUE(certainly_different(n, -1));
  EXPECT_TRUE(certainly_different(n, n + 1));
  EXPECT_FALSE(certainly_different(n, h));
  EXPECT_FALSE(certainly_different(n, 0));
  EXPECT_FALSE(certainly_equal(Dim(), Dim()));
}

Dim substituted(const Dim& dim, std::int64_t for_n, std::int64_t for_h) {
  Dim sum = 0;
  for (const Summand& term : Polynomial::terms_of(dim)) {
    Dim value = term.coefficient;
    for (const auto& atom : term.factors) {
      if (atom->kind == Atom::Kind::symbol) {
        value = value * (atom->name == "N" ? for_n : for_h);
        continue;
      }
      const Dim left = substituted(atom->left, for_n, for_h);
      const Dim right = substituted(atom->right, for_n, for_h);
      const Dim extreme = atom->kind == Atom::Kind::minimum ? min(left, right) : max(left, right);
      value = value * (atom->kind == Atom::Kind::quotient ? left / right : extreme);
    }
    sum = sum + value;
  }
  return sum;
}

Dim random_formula(std::mt19937& random, const Dim& first, const Dim& second, int depth) {
  const auto choice = random() % (depth == 0 ? 3 : 10);
  if (choice < 2) return choice == 0 ? first : second;
  if (choice == 2) return static_cast<std::int64_t>(random() % 13) - 4;
  const Dim a = random_formula(random, first, second, depth - 1);
  if (choice == 3) return ceil_div(a, static_cast<std::int64_t>(random() % 6) + 1);
  const Dim b = random_formula(random, first, second, depth - 1);
  if (a.is_unknown() || b.is_unknown()) return {};
  return std::array{a + b, a - b, a * b, a / b, min(a, b), max(a, b)}.at(choice - 4);
}

// The same formula is worked out on symbols, and on plain numbers.
TEST_F(Dimension, SimplifiesWithoutChangingTheValue) {
  int compared = 0;
  for (std::int64_t seed = 0; seed < 5000; ++seed) {
    std::mt19937 for_symbols(seed);
    std::mt19937 for_numbers(seed);
    const Dim symbolic = random_formula(for_symbols, n, h, 4);
    const Dim expected = random_formula(for_numbers, seed % 11, seed % 17, 4);
    if (symbolic.is_unknown() || expected.is_unknown()) continue;
    ASSERT_EQ(substituted(symbolic, seed % 11, seed % 17), expected) << to_string(symbolic) << " with seed " << seed;
    ASSERT_FALSE(certainly_different(symbolic, expected)) << to_string(symbolic) << " with seed " << seed;
    ++compared;
  }
  EXPECT_GT(compared, 4000);
}

}  // namespace
}  // namespace nir::test
