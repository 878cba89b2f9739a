#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

namespace microsoft = op::microsoft;
using testing::HasSubstr;

Tensor bytes(const Extents& extents, const std::vector<std::uint8_t>& values) { return Tensor::of(extents, values); }
Tensor scale(float value) { return Tensor::scalar(value); }
Tensor zero(std::uint8_t value) { return Tensor::scalar(value); }

constexpr const char* a_scale = "float32[]";
constexpr const char* a_zero = "uint8[]";

TEST(QuantizationRules, CheckTheGranularity) {
  EXPECT_EQ(infer(op::QuantizeLinear{.output_dtype = ElementType::int4}, {"float32[N,3]", "float32[3]"}), "int4[N,3]");
  EXPECT_EQ(infer(op::DequantizeLinear{.block_size = 2}, {"int8[4,5]", "float16[4,3]"}), "float16[4,5]");
  EXPECT_THAT(infer(op::QuantizeLinear(), {"float32[N,3]", "float32[2]"}), HasSubstr("one element or 3"));
  EXPECT_THAT(infer(op::QuantizeLinear{.output_dtype = ElementType::int8}, {"float32[1]", a_scale, a_zero}),
              HasSubstr("output_dtype is int8"));
  EXPECT_THAT(infer(op::DequantizeLinear{.block_size = 2}, {"int8[4,5]", "float32[4,2]"}), HasSubstr("[4,3]"));
  EXPECT_THAT(infer(op::DynamicQuantizeLinear(), {"float64[1]"}, 3), HasSubstr("type-mismatch"));
}

TEST(QuantizedProductRules, CheckTheirParameters) {
  EXPECT_THAT(infer(op::MatMulInteger(), {"uint8[2,3]", "uint8[3,4]", "uint8[3]"}), HasSubstr("dimensions [2]"));
  EXPECT_THAT(infer(op::QLinearMatMul(),
                    {"uint8[2,3]", a_scale, a_zero, "uint8[3,4]", "float32[3,1]", a_zero, a_scale, a_zero}),
              HasSubstr("broadcast to [1,4]"));
  EXPECT_THAT(infer(op::ConvInteger(), {"uint8[1,2,3]", "uint8[4,2,1]", "uint8[2]"}), HasSubstr("one element"));
  EXPECT_THAT(infer(op::QLinearConv(),
                    {"uint8[1,2,3]", a_scale, a_zero, "uint8[4,2,1]", "float32[2]", a_zero, a_scale, a_zero}),
              HasSubstr("dimensions [4]"));
  EXPECT_THAT(infer(microsoft::QGemm(), {"uint8[2,3]", a_scale, a_zero, "uint8[4,4]", a_scale, a_zero}),
              HasSubstr("inner dimensions differ"));
  EXPECT_THAT(
      infer(microsoft::MatMulIntegerToFloat(), {"uint8[2,3]", "uint8[3,4]", a_scale, a_scale, "", "", "float32[2]"}),
      HasSubstr("the bias"));
  EXPECT_THAT(infer(microsoft::DynamicQuantizeMatMul(), {"float32[2,3]", "uint8[3,4]", "float32[3]"}),
              HasSubstr("dimensions [4]"));
}

TEST(QLinearRules, RejectWhatDoesNotFit) {
  EXPECT_THAT(infer(microsoft::QLinearAdd(), {"uint8[2]", a_scale, "", "uint8[3]", a_scale, "", a_scale}),
              HasSubstr("do not broadcast"));
  EXPECT_THAT(infer(microsoft::QLinearSigmoid(), {"uint8[2]", "float32[2]", "", a_scale}), HasSubstr("one element"));
  EXPECT_THAT(infer(microsoft::QLinearSoftmax{.axis = 1}, {"uint8[2]", a_scale, "", a_scale, a_zero}),
              HasSubstr("axis"));
  EXPECT_THAT(infer(microsoft::QLinearConcat(), {a_scale, a_zero, "uint8[2]", a_scale}), HasSubstr("operand-count"));
  EXPECT_THAT(infer(microsoft::QLinearAveragePool{.channels_last = true, .kernel_shape = {3}},
                    {"uint8[1,2,5]", a_scale, "", a_scale}),
              HasSubstr("spans 3"));
}

TEST(QuantizeLinear, RoundsTiesToEvenBeforeAddingTheZeroPoint) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(run(op::QuantizeLinear(), {floats({6}, {1, 3, 5, -1, infinity, -1e30}), scale(2), zero(1)}),
            bytes({6}, {1, 3, 3, 1, 255, 0}));
}

TEST(QuantizeLinear, SaturatesNarrowTypesPerAxis) {
  const op::QuantizeLinear quantize{.axis = 0, .output_dtype = ElementType::int4};
  EXPECT_EQ(run(quantize, {floats({2, 2}, {9, -9, 9, -9}), floats({2}, {1, 3})}).to_integers(),
            (Extents{7, -8, 3, -3}));
}

TEST(DequantizeLinear, HasAShortLastBlock) {
  EXPECT_EQ(run(op::DequantizeLinear{.block_size = 2},
                {bytes({1, 3}, {1, 2, 3}), floats({1, 2}, {1, 10}), bytes({1, 2}, {0, 1})}),
            floats({1, 3}, {1, 2, 20}));
}

TEST(MatMulInteger, SubtractsZeroPointsOfRowsAndColumns) {
  EXPECT_EQ(run(op::MatMulInteger(),
                {bytes({2, 1}, {255, 0}), bytes({1, 2}, {0, 9}), bytes({2}, {0, 2}), bytes({2}, {255, 4})}),
            Tensor::of<std::int32_t>({2, 2}, {-65025, 1275, 510, -10}));
}

TEST(QLinearConv, PadsWithTheZeroPoint) {
  EXPECT_EQ(
      run(op::QLinearConv{.pads = {1, 0}}, {bytes({1, 1, 2}, {11, 12}), scale(1), zero(10), bytes({1, 1, 2}, {3, 4}),
                                            scale(1), zero(0), scale(2), zero(1), Tensor::list<std::int32_t>({1})}),
      bytes({1, 1, 2}, {3, 7}));
}

TEST(QLinearAdd, AddsTheZeroPointBeforeRounding) {
  EXPECT_EQ(run(microsoft::QLinearAdd(),
                {bytes({2}, {1, 3}), scale(1), zero(0), bytes({2}, {0, 0}), scale(1), zero(0), scale(2), zero(1)}),
            bytes({2}, {2, 2}));
}

TEST(QLinearSoftmax, SaturatesACertainClass) {
  EXPECT_EQ(run(microsoft::QLinearSoftmax(), {Tensor::list<std::int8_t>({100, 0}), scale(1), std::nullopt,
                                              scale(0x1p-8), Tensor::scalar<std::int8_t>(-128)}),
            Tensor::list<std::int8_t>({127, -128}));
}

}  // namespace
}  // namespace nir::test
