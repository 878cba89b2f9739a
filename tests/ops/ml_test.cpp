#include <limits>

#include <nir/ops/ml.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

namespace ml = op::ml;

TEST(MlFamily, ScalesNormalizesAndBinarizes) {
  EXPECT_EQ(run(ml::Scaler{.offset = {1, 2}, .scale = {0.5}}, {integers({3, 8})}), floats({2}, {1, 3}));
  EXPECT_THAT(infer(ml::Scaler{.offset = {1, 2}, .scale = {1}}, {"float32[N,3]"}), HasSubstr("each feature"));
  EXPECT_THAT(run(ml::Normalizer{ml::Norm::l2}, {floats({2, 2}, {3, -4, 0, 0})}),
              is_near(floats({2, 2}, {0.6F, -0.8F, 0, 0})));
  EXPECT_EQ(run(ml::Normalizer{ml::Norm::l1}, {floats({2}, {1, -3})}), floats({2}, {0.25, -0.75}));
  EXPECT_THAT(infer(ml::Normalizer{}, {"float32[1,2,3]"}), HasSubstr("[N,C]"));
  EXPECT_EQ(run(ml::Binarizer{1}, {integers({1, 2})}), integers({0, 1}));
}

TEST(MlFamily, LabelEncoderMatchesNanAndTheLastKey) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const ml::LabelEncoder encoder{.keys_floats = {1, nan, 1}, .values_strings = {"first", "nan", "last"}};
  EXPECT_EQ(run(encoder, {floats({3}, {1, -nan, 2})}), Tensor::of_strings({3}, {"last", "nan", "_Unused"}));
  EXPECT_THAT(infer(encoder, {"int64[3]"}), HasSubstr("keys' type"));
}

TEST(MlFamily, ArrayFeatureExtractorMakesARow) {
  EXPECT_EQ(run(ml::ArrayFeatureExtractor{}, {floats({3}, {1, 2, 3}), integers({2, 0})}), floats({1, 2}, {3, 1}));
  EXPECT_THAT(infer(ml::ArrayFeatureExtractor{}, {"float32[]", "int64[1]"}), HasSubstr("axis of features"));
}

TEST(MlFamily, ZipMapLabelsEachRow) {
  const ml::ZipMap zip{.classlabels_int64s = {7, 9}};
  Builder builder;
  builder.output("y", builder.add(zip, {builder.input("x", type("float32[N,2]"))}));
  const Data maps = Evaluator(builder.finish()).run({floats({2, 2}, {1, 2, 3, 4})})[0];
  ASSERT_EQ(maps.sequence().size(), 2);
  EXPECT_EQ(maps.sequence()[1].map().keys, integers({7, 9}));
  EXPECT_EQ(maps.sequence()[1].map().values, floats({2}, {3, 4}));
  EXPECT_THAT(infer(zip, {"float32[N,3]"}), HasSubstr("2 labels"));
}

}  // namespace
}  // namespace nir::test
