#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nir/op.hpp>
#include <nir/ops/ml.hpp>

/// The models of ai.onnx.ml. Each takes one row of features or a matrix of them. A classifier gives a label and a row
/// of scores for each row. Where the standard leaves the details open, they are onnxruntime's.
namespace nir::op::ml {

BOOST_DEFINE_FIXED_ENUM_CLASS(PostTransform, std::uint8_t, none, softmax, logistic, softmax_zero, probit)

/// `X * transpose(coefficients) + intercepts`
struct LinearRegressor {
  static constexpr Schema schema{.name = "LinearRegressor",
                                 .signature = "X:float32|float64|int32|int64 -> Y:float32",
                                 .domain = domain,
                                 .spellings = "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"};
  std::vector<float> coefficients;
  std::vector<float> intercepts;
  PostTransform post_transform = PostTransform::none;
  std::int64_t targets = 1;
};
BOOST_DESCRIBE_STRUCT(LinearRegressor, (), (coefficients, intercepts, post_transform, targets))

/// The same with a row of coefficients for each class, or with one row for two classes.
struct LinearClassifier {
  static constexpr Schema schema{.name = "LinearClassifier",
                                 .signature = "X:float32|float64|int32|int64 -> Y:string|int64 Z:float32",
                                 .domain = domain,
                                 .required = "coefficients",
                                 .spellings = LinearRegressor::schema.spellings};
  std::vector<std::int64_t> classlabels_ints;
  std::vector<std::string> classlabels_strings;
  std::vector<float> coefficients;
  std::vector<float> intercepts;
  std::int64_t multi_class = 0;  ///< How it was trained, which has no effect.
  PostTransform post_transform = PostTransform::none;

  /// Whichever list is given. Throws `Error` unless exactly one is.
  Tensor labels() const;
  /// How many rows of coefficients there are.
  std::int64_t row_count() const { return intercepts.empty() ? labels().size() : std::ssize(intercepts); }
};
BOOST_DESCRIBE_STRUCT(LinearClassifier, (),
                      (classlabels_ints, classlabels_strings, coefficients, intercepts, multi_class, post_transform))

BOOST_DEFINE_FIXED_ENUM_CLASS(KernelType, std::uint8_t, linear, poly, rbf, sigmoid)

/// What the two support vector machines share. One without support vectors is linear in its `coefficients`.
struct SupportVectors {
  std::vector<float> coefficients;
  std::vector<float> kernel_params;  ///< gamma, coef0 and the degree.
  KernelType kernel_type = KernelType::linear;
  PostTransform post_transform = PostTransform::none;
  std::vector<float> rho;
  std::vector<float> support_vectors;
};
BOOST_DESCRIBE_STRUCT(SupportVectors, (),
                      (coefficients, kernel_params, kernel_type, post_transform, rho, support_vectors))

/// A weighted sum of kernels plus `rho`. With `one_class`, 1 where that is positive and -1 elsewhere.
struct SVMRegressor : SupportVectors {
  static constexpr Schema schema{.name = "SVMRegressor",
                                 .signature = "X:float32|float64|int32|int64 -> Y:float32",
                                 .domain = domain,
                                 .spellings = "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT LINEAR POLY RBF SIGMOID"};
  std::optional<std::int64_t> n_supports;
  bool one_class = false;
};
BOOST_DESCRIBE_STRUCT(SVMRegressor, (SupportVectors), (n_supports, one_class))

/// Such a sum for each pair of classes, and the class that wins most pairs. The scores are those sums or, with `prob_a`
/// and `prob_b`, a probability for each class.
struct SVMClassifier : SupportVectors {
  static constexpr Schema schema{.name = "SVMClassifier",
                                 .signature = LinearClassifier::schema.signature,
                                 .domain = domain,
                                 .spellings = SVMRegressor::schema.spellings};
  std::vector<std::int64_t> classlabels_ints;
  std::vector<std::string> classlabels_strings;
  std::vector<float> prob_a;
  std::vector<float> prob_b;
  std::vector<std::int64_t> vectors_per_class;

  /// Whichever list is given. Throws `Error` unless exactly one is.
  Tensor labels() const;
  /// Throws `Error` for a count that is negative, or more than there are coefficients.
  std::int64_t vector_count() const;
};
BOOST_DESCRIBE_STRUCT(SVMClassifier, (SupportVectors),
                      (classlabels_ints, classlabels_strings, prob_a, prob_b, vectors_per_class))

BOOST_DEFINE_FIXED_ENUM_CLASS(Aggregate, std::uint8_t, average, sum, min, max)

/// What the two older ensembles share: lists with an entry for each node, which the numbers of its tree and of itself
/// identify. A tree's first node is its root. Numbers are either floats or a tensor.
struct TreeNodes {
  std::vector<float> base_values;
  std::optional<Tensor> base_values_as_tensor;
  std::vector<std::int64_t> nodes_falsenodeids;
  std::vector<std::int64_t> nodes_featureids;
  std::vector<float> nodes_hitrates;
  std::optional<Tensor> nodes_hitrates_as_tensor;
  std::vector<std::int64_t> nodes_missing_value_tracks_true;
  std::vector<std::string> nodes_modes;  ///< BRANCH_ and then LEQ, LT, GTE, GT, EQ or NEQ; or LEAF.
  std::vector<std::int64_t> nodes_nodeids;
  std::vector<std::int64_t> nodes_treeids;
  std::vector<std::int64_t> nodes_truenodeids;
  std::vector<float> nodes_values;
  std::optional<Tensor> nodes_values_as_tensor;
  PostTransform post_transform = PostTransform::none;
};
BOOST_DESCRIBE_STRUCT(TreeNodes, (),
                      (base_values, base_values_as_tensor, nodes_falsenodeids, nodes_featureids, nodes_hitrates,
                       nodes_hitrates_as_tensor, nodes_missing_value_tracks_true, nodes_modes, nodes_nodeids,
                       nodes_treeids, nodes_truenodeids, nodes_values, nodes_values_as_tensor, post_transform))

/// For each target, the aggregate of its weights in the leaves that a row reaches, plus its base value.
struct TreeEnsembleRegressor : TreeNodes {
  static constexpr Schema schema{.name = "TreeEnsembleRegressor",
                                 .signature = LinearRegressor::schema.signature,
                                 .domain = domain,
                                 .spellings = "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT AVERAGE SUM MIN MAX"};
  Aggregate aggregate_function = Aggregate::sum;
  std::int64_t n_targets = 0;
  std::vector<std::int64_t> target_ids;
  std::vector<std::int64_t> target_nodeids;
  std::vector<std::int64_t> target_treeids;
  std::vector<float> target_weights;
  std::optional<Tensor> target_weights_as_tensor;
};
BOOST_DESCRIBE_STRUCT(TreeEnsembleRegressor, (TreeNodes),
                      (aggregate_function, n_targets, target_ids, target_nodeids, target_treeids, target_weights,
                       target_weights_as_tensor))

/// The same with a sum for each class. Of two classes, usually only one has weights.
struct TreeEnsembleClassifier : TreeNodes {
  static constexpr Schema schema{.name = "TreeEnsembleClassifier",
                                 .signature = LinearClassifier::schema.signature,
                                 .domain = domain,
                                 .spellings = TreeEnsembleRegressor::schema.spellings};
  std::vector<std::int64_t> class_ids;
  std::vector<std::int64_t> class_nodeids;
  std::vector<std::int64_t> class_treeids;
  std::vector<float> class_weights;
  std::optional<Tensor> class_weights_as_tensor;
  std::vector<std::int64_t> classlabels_int64s;
  std::vector<std::string> classlabels_strings;

  /// Whichever list is given. Throws `Error` unless exactly one is.
  Tensor labels() const;
};
BOOST_DESCRIBE_STRUCT(TreeEnsembleClassifier, (TreeNodes),
                      (class_ids, class_nodeids, class_treeids, class_weights, class_weights_as_tensor,
                       classlabels_int64s, classlabels_strings))

/// The newer form, which lists branches and leaves apart and refers to them by position. Its choices are numbered
/// in the order of those above, but that mode 6 tests for membership in the next set of `membership_values`.
struct TreeEnsemble {
  static constexpr Schema schema{
      .name = "TreeEnsemble",
      .signature = "X:T -> Y:T",
      .where = "T=float16|float32|float64",
      .domain = domain,
      .since = 5,
      .required =
          "leaf_targetids leaf_weights nodes_falseleafs nodes_falsenodeids nodes_featureids nodes_modes "
          "nodes_splits nodes_trueleafs nodes_truenodeids tree_roots"};
  std::int64_t aggregate_function = 1;
  std::vector<std::int64_t> leaf_targetids;
  Tensor leaf_weights;
  std::optional<Tensor> membership_values;  ///< Each set ends in NaN.
  std::int64_t n_targets = 0;
  std::vector<std::int64_t> nodes_falseleafs;
  std::vector<std::int64_t> nodes_falsenodeids;
  std::vector<std::int64_t> nodes_featureids;
  std::optional<Tensor> nodes_hitrates;
  std::vector<std::int64_t> nodes_missing_value_tracks_true;
  Tensor nodes_modes;
  Tensor nodes_splits;
  std::vector<std::int64_t> nodes_trueleafs;
  std::vector<std::int64_t> nodes_truenodeids;
  std::int64_t post_transform = 0;
  std::vector<std::int64_t> tree_roots;
};
BOOST_DESCRIBE_STRUCT(TreeEnsemble, (),
                      (aggregate_function, leaf_targetids, leaf_weights, membership_values, n_targets, nodes_falseleafs,
                       nodes_falsenodeids, nodes_featureids, nodes_hitrates, nodes_missing_value_tracks_true,
                       nodes_modes, nodes_splits, nodes_trueleafs, nodes_truenodeids, post_transform, tree_roots))

}  // namespace nir::op::ml
