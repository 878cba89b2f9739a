#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include <gtest/gtest.h>
#include <nir/tensor.hpp>

#include "nir/minifloat.hpp"
#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Tensor, RefusesImpossibleShapesBeforeAllocating) {
  EXPECT_THAT(error_of([] { Tensor::zeros(float32, {1LL << 40}); }), HasSubstr("limit of 16 GiB on tensor bytes"));
  EXPECT_THAT(error_of([] { Tensor::zeros(int8, {1LL << 40, 0, 1LL << 40}); }), HasSubstr("more elements than"));
  EXPECT_THAT(error_of([] { Tensor::zeros(int8, {-1}); }), HasSubstr("negative dimension"));
  EXPECT_THAT(error_of([] { floats({2, 2}, {1}); }), HasSubstr("float32[2,2] has 4 elements, but 1 are given"));
}

TEST(Tensor, ReadsMisalignedViews) {
  alignas(float) std::array<std::byte, 9> bytes{};
  const std::array values{1.5F, -2.0F};
  std::memcpy(&bytes[1], values.data(), sizeof(values));
  EXPECT_EQ(Tensor::view(float32, {2}, std::span(bytes).subspan(1), nullptr), floats({2}, {1.5, -2}));
}

TEST(Tensor, FillsDeferredStorageOnceAndOnlyWhenRead) {
  int fills = 0;
  const Tensor tensor = Tensor::deferred(uint8, {2, 2}, [&](std::span<std::byte> bytes) {
    bytes[3] = std::byte{7};
    ++fills;
  });
  const Tensor flat = tensor.reshaped({4});
  EXPECT_EQ(fills, 0);
  EXPECT_THAT(flat.to_integers(), ElementsAre(0, 0, 0, 7));
  EXPECT_THAT(tensor.to_integers(), ElementsAre(0, 0, 0, 7));
  EXPECT_EQ(fills, 1);
}

TEST(Tensor, ConvertsWithoutUndefinedCases) {
  const Tensor reals = Tensor::list<double>({-1.9, 1e300, -1e300, std::nan("")});
  using Limits = std::numeric_limits<std::int64_t>;
  EXPECT_THAT(reals.to_integers(), ElementsAre(-1, Limits::max(), Limits::min(), 0));
  EXPECT_THAT(integers({7, 8, -9, 200}).as(int4).to_integers(), ElementsAre(7, -8, 7, -8));
  EXPECT_THAT(integers({0, 256}).as(boolean).to_integers(), ElementsAre(0, 1));
}

// The largest and least positive values, from each format's definition.
TEST(Minifloat, HasTheRangeOfEachFormat) {
  struct Case {
    ElementType type;
    double largest;
    double least;
  };
  for (const auto [type, largest, least] : {Case{float16, 65504, 0x1p-24},
                                            {bfloat16, 0x1.fep127, 0x1p-133},
                                            {float8e4m3fn, 448, 0x1p-9},
                                            {float8e4m3fnuz, 240, 0x1p-10},
                                            {float8e5m2, 57344, 0x1p-16},
                                            {float8e5m2fnuz, 57344, 0x1p-17},
                                            {float4e2m1, 6, 0.5},
                                            {float8e8m0, 0x1p127, 0x1p-126}}) {
    EXPECT_EQ(decode_minifloat(type, encode_minifloat(type, 1e300, true)), largest) << to_string(type);
    EXPECT_EQ(decode_minifloat(type, 1), least) << to_string(type);
    for (unsigned bits = 0; bits < 1U << bit_width(type); ++bits) {
      const double value = decode_minifloat(type, bits);
      ASSERT_TRUE(std::isnan(value) || encode_minifloat(type, value, false) == bits) << to_string(type) << ' ' << bits;
    }
  }
}

TEST(Minifloat, RoundsTiesToEven) {
  EXPECT_THAT(floats({4}, {2049, 2051, 65519, 65520}).as(float16).to_reals(),
              ElementsAre(2048, 2052, 65504, std::numeric_limits<double>::infinity()));
}

}  // namespace
}  // namespace nir::test
