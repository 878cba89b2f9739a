#include <charconv>
#include <cmath>
#include <limits>
#include <random>
#include <string>

#include <gtest/gtest.h>
#include <nir/diagnostic.hpp>
#include <nir/number.hpp>

namespace nir {
namespace {

using Limits = std::numeric_limits<double>;

Number number(const std::string& text) { return Number::parse(text).value(); }

TEST(Number, ParsesEveryFormOfDecimal) {
  EXPECT_EQ(number("-0.10").fraction(), "-1/10");
  EXPECT_EQ(number("+2.5E-3").fraction(), "1/400");
  EXPECT_EQ(number("007.").fraction(), "7");
  EXPECT_EQ(number(".5e1").fraction(), "5");
  EXPECT_EQ(number("-0.0").sign(), 0);
  EXPECT_EQ(number("0.1000000000000000000001").fraction(), "1000000000000000000001/10000000000000000000000");
  for (const char* text : {"", "-", ".", "1e", "1e+", "--1", "1.2.3", "0x10", "inf", "nan", "1 ", "1,5"}) {
    EXPECT_FALSE(Number::parse(text)) << text;
  }
  EXPECT_THROW(number("1e99999999999"), Error);
}

TEST(Number, RoundsBothWays) {
  EXPECT_EQ(number("0.1").rounded_up(), 0.1);  // The double 0.1 is 0.1000000000000000055...
  EXPECT_EQ(number("0.1").rounded_down(), std::nextafter(0.1, 0.0));
  EXPECT_EQ(number("-0.3").rounded_up(), -0.3);  // The double 0.3 is 0.2999999999999999888...
  EXPECT_TRUE(number("0.375").is_double());
  EXPECT_EQ(number("9007199254740993").rounded_down(), 0x1p53);
  EXPECT_EQ(number("5e-324").rounded_down(), Limits::denorm_min());
  EXPECT_EQ(number("1e-400").rounded_down(), 0);
  EXPECT_EQ(number("1e-400").sign(), 1);
  EXPECT_EQ(number("1e400").rounded_down(), Limits::max());
  EXPECT_EQ(number("-1e400").rounded_down(), -Limits::infinity());
}

TEST(Number, ShortLiteralsRoundAsTheirFractionsDo) {
  std::seed_seq seed{7};
  std::mt19937_64 random(seed);
  const Number three(3.0);
  for (int trial = 0; trial < 5000; ++trial) {
    const std::string text =
        std::to_string(random() >> (4 + random() % 58)) + "e" + std::to_string(static_cast<int>(random() % 61) - 30);
    const Number literal = number(text);
    const Number computed = literal / three * three;
    ASSERT_EQ(literal.rounded_down(), computed.rounded_down()) << text;
    ASSERT_EQ(literal.rounded_up(), computed.rounded_up()) << text;
    ASSERT_TRUE(std::stod(text) == literal.rounded_down() || std::stod(text) == literal.rounded_up()) << text;
  }
}

TEST(Number, ArithmeticAndOrderAreExact) {
  EXPECT_EQ(number("0.1") + number("0.2"), number("0.3"));
  EXPECT_EQ(Number(1.0) + Number(0x1p-80) - Number(1.0), Number(0x1p-80));
  EXPECT_GT(Number(0x1p-600) * Number(0x1p-600), Number());
  EXPECT_GT(Number(Limits::max()) + Number(Limits::max()), Number(Limits::max()));
  EXPECT_GT(Number(Limits::max()) * Number(2.0), Number(Limits::max()));
  EXPECT_EQ(Number(1 + 0x1p-52) * Number(1 - 0x1p-52), Number(1.0) - Number(0x1p-104));
  EXPECT_EQ((Number(1.0) / Number(-3.0)).fraction(), "-1/3");
  EXPECT_LT(number("0.1"), Number(0.1));
  EXPECT_LT(number("0.1"), number("0.100000000000000001"));
  EXPECT_LT(number("-0.100000000000000002"), number("-0.100000000000000001"));
  EXPECT_THROW(Number(1.0) / Number(), Error);
  EXPECT_THROW(Number{Limits::quiet_NaN()}, Error);
}

}  // namespace
}  // namespace nir
