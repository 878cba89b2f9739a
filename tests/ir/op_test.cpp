#include <cmath>

#include <gtest/gtest.h>
#include <nir/ops/activation.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/structure.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

Op make(std::string_view name, const std::vector<Attribute>& attributes) {
  return Op::make(*find_schema("", name), attributes);
}

TEST(Op, IsMadeFromAttributesAsOnnxSpellsThem) {
  EXPECT_EQ(make("Gemm", {{"transB", 1}}), op::Gemm{.trans_b = true});
  EXPECT_EQ(make("Conv", {{"auto_pad", "SAME_UPPER"}}).as<op::Conv>()->auto_pad, op::AutoPad::same_upper);
  EXPECT_EQ(to_string(Op(op::Gemm{.alpha = 0.5, .trans_b = true})), "Gemm{alpha=0.5, transB=1}");
}

TEST(Op, NeverIgnoresAnAttribute) {
  EXPECT_EQ(error_of([] { make("Gemm", {{"trans_b", 1}}); }), "Gemm has no attribute \"trans_b\"");
  EXPECT_EQ(error_of([] { make("Gemm", {{"alpha", 1}}); }), "attribute \"alpha\" must be a float, but is an integer");
  EXPECT_EQ(error_of([] { make("Gemm", {{"transA", 1}, {"transA", 0}}); }), "attribute \"transA\" is given twice");
  EXPECT_EQ(error_of([] { make("Concat", {}); }), "attribute \"axis\" is required");
  EXPECT_EQ(error_of([] { make("Conv", {{"auto_pad", "SAME"}}); }),
            R"(attribute "auto_pad" is "SAME", but must be one of NOTSET, SAME_UPPER, SAME_LOWER, VALID)");
}

TEST(Op, ComparesAttributesByTheirBits) {
  EXPECT_NE(Op(op::LeakyRelu{.alpha = 0.0F}), op::LeakyRelu{.alpha = -0.0F});
  EXPECT_EQ(Op(op::LeakyRelu{.alpha = NAN}), op::LeakyRelu{.alpha = NAN});
}

TEST(Op, MatchesByStruct) {
  const auto slope = [](const Op& op) {
    return op.match([](const op::Relu&) { return 0.0F; }, [](const op::LeakyRelu& leaky) { return leaky.alpha; },
                    [](const Op&) { return 1.0F; });
  };
  EXPECT_EQ(slope(op::Relu{}), 0);
  EXPECT_EQ(slope(op::LeakyRelu{.alpha = 0.25}), 0.25);
  EXPECT_EQ(slope(op::Gemm{}), 1);
}

TEST(Op, KeepsItsOwnOperatorsFromFiles) { EXPECT_EQ(find_schema(structural_domain, "Input"), nullptr); }

TEST(Diagnostic, StaysTextOnATerminal) {
  EXPECT_EQ(to_string(Diagnostic{.node = "a\x1b[2J\xff\xe2\x80\xa8", .op = "Add", .message = "größe"}),
            R"(node "a\x1b[2J\xff\xe2\x80\xa8" (Add): größe)");
}

}  // namespace
}  // namespace nir::test
