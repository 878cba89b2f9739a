#include <limits>

#include <nir/ops/ml_features.hpp>
#include <nir/ops/ml_models.hpp>
#include <nir/ops/qonnx.hpp>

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

TEST(MlFamily, FeaturesMustFitTheirAttributes) {
  EXPECT_THAT(infer(ml::Imputer{.imputed_value_floats = {1, 2}}, {"float32[N,3]"}), HasSubstr("each feature"));
  EXPECT_THAT(infer(ml::FeatureVectorizer{{2, -1}}, {"float32[N,2]", "float32[N,1]"}), HasSubstr("inputdimensions"));
  const ml::OneHotEncoder encoder{.cats_int64s = {4, 2}, .zeros = false};
  EXPECT_EQ(infer(encoder, {"int64[N]"}), "float32[N,2]");
  EXPECT_THAT(error_of([&] { run(encoder, {integers({3})}); }), HasSubstr("none of the categories"));
}

TEST(MlFamily, ModelsMustFitTheirAttributes) {
  EXPECT_THAT(infer(ml::LinearRegressor{.coefficients = {1, 2, 3}, .targets = 2}, {"float32[N,?]"}),
              HasSubstr("2 rows"));
  ml::SVMClassifier machine;
  machine.classlabels_ints = {0, 1, 2};
  machine.vectors_per_class = {1, 1, 1};
  machine.support_vectors = {1, 2, 3};
  machine.coefficients = {1, 2, 3, 4, 5, 6};
  machine.rho = {0, 0, 0};
  EXPECT_EQ(infer(machine, {"float32[N,1]"}, 2), "int64[N], float32[N,3]");
  machine.vectors_per_class = {4, -1, 0};
  EXPECT_THAT(infer(machine, {"float32[N,1]"}, 2), HasSubstr("vectors_per_class"));
}

// One tree, whose leaves weigh a quarter where the second feature is at most 1, and three quarters elsewhere.
ml::TreeEnsembleClassifier stump() {
  ml::TreeEnsembleClassifier trees;
  trees.nodes_treeids = {0, 0, 0};
  trees.nodes_nodeids = {0, 1, 2};
  trees.nodes_modes = {"BRANCH_LEQ", "LEAF", "LEAF"};
  trees.nodes_featureids = {1, 0, 0};
  trees.nodes_values = {1, 0, 0};
  trees.nodes_truenodeids = {1, 0, 0};
  trees.nodes_falsenodeids = {2, 0, 0};
  trees.class_treeids = {0, 0};
  trees.class_nodeids = {1, 2};
  trees.class_ids = {0, 0};
  trees.class_weights = {0.25, 0.75};
  trees.classlabels_int64s = {7, 9};
  return trees;
}

TEST(MlFamily, AForestOfTwoClassesSumsTheSecondsProbability) {
  const std::vector<std::optional<Tensor>> rows{floats({2, 2}, {0, 1, 0, 2})};
  const std::vector<Tensor> results = evaluate(stump(), rows, 2);
  EXPECT_EQ(results[0], integers({7, 9}));
  EXPECT_EQ(results[1], floats({2, 2}, {0.75, 0.25, 0.25, 0.75}));
}

TEST(MlFamily, TreesMustBeTrees) {
  EXPECT_THAT(infer(stump(), {"float32[N,1]"}, 2), HasSubstr("tests feature 1"));
  const auto fault_of = [](const auto& damage) {
    ml::TreeEnsembleClassifier trees = stump();
    damage(trees);
    return infer(trees, {"float32[N,2]"}, 2);
  };
  EXPECT_THAT(fault_of([](auto& trees) { trees.nodes_truenodeids[0] = 0; }), HasSubstr("cycle"));
  EXPECT_THAT(fault_of([](auto& trees) { trees.nodes_falsenodeids[0] = 3; }), HasSubstr("has no node 3"));
  EXPECT_THAT(fault_of([](auto& trees) { trees.nodes_nodeids[2] = 1; }), HasSubstr("two nodes"));
  EXPECT_THAT(fault_of([](auto& trees) { trees.class_ids[0] = 2; }), HasSubstr("target 2"));
  EXPECT_THAT(fault_of([](auto& trees) { trees.nodes_values.pop_back(); }), HasSubstr("one length"));
}

TEST(QonnxFamily, ParametersMustFit) {
  const Tensor one = floats({}, {1});
  EXPECT_THAT(infer(op::qonnx::Quant{}, {"float32[2]", one, one, floats({}, {0})}), HasSubstr("from 1 to 64"));
  EXPECT_THAT(infer(op::qonnx::Quant{.rounding_mode = "ODD"}, {"float32[2]", one, one, one}), HasSubstr("ODD"));
  EXPECT_THAT(infer(op::qonnx::MultiThreshold{}, {"float32[N,3]", "float32[2,7]"}), HasSubstr("one row"));
}

}  // namespace
}  // namespace nir::test
