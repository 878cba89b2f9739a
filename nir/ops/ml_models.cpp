#include <algorithm>
#include <utility>

#include <nir/ops/ml_models.hpp>

#include "nir/expansions/forest.hpp"
#include "nir/expansions/support_vectors.hpp"
#include "nir/rules/features.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

namespace ml = op::ml;

Dim row_count(const Inference& node) {
  if (!node.shape(0)) return {};
  return feature_rows(node).size() == 1 ? Dim(1) : node.dims(0).front();
}

Dim feature_count(const Inference& node) { return node.shape(0) ? feature_rows(node).back() : Dim(); }

// A list must be a matrix of so many rows, each as long as a row of features.
void expect_matrix(const Inference& node, const std::vector<float>& list, std::int64_t rows, std::string_view name) {
  const std::int64_t size = std::ssize(list);
  require(rows > 0 && size > 0 && size % rows == 0 && !certainly_different(size / rows, feature_count(node)),
          Fault::attribute, "{} must be {} rows with a number for each feature of {}, but has {} numbers", name, rows,
          node.type(0), size);
}

void expect_length(const auto& list, std::int64_t length, std::string_view name) {
  require(std::ssize(list) == length, Fault::attribute, "{} must have {} entries, but has {}", name, length,
          list.size());
}

void set_classified(Inference& node, const Tensor& labels, std::int64_t scores) {
  node.set_type(0, Type::tensor(labels.element_type(), Dims{row_count(node)}));
  node.set_shape(1, Dims{row_count(node), scores});
}

// Each implementation makes something else of it.
void expect_no_probit(ml::PostTransform transform) {
  require(transform != ml::PostTransform::probit, Fault::unsupported,
          "PROBIT of one score for two classes is not supported");
}

void infer_linear(Inference& node, const auto& op, std::int64_t rows) {
  expect_matrix(node, op.coefficients, rows, "coefficients");
  if (!op.intercepts.empty()) expect_length(op.intercepts, rows, "intercepts");
  node.set_multiply_adds(row_count(node) * std::ssize(op.coefficients));
}

void infer_linear_regressor(const ml::LinearRegressor& op, Inference& node) {
  infer_linear(node, op, op.targets);
  node.set_shape(0, Dims{row_count(node), op.targets});
}

void infer_linear_classifier(const ml::LinearClassifier& op, Inference& node) {
  const Tensor labels = op.labels();
  infer_linear(node, op, op.row_count());
  require(op.row_count() == labels.size() || (op.row_count() == 1 && labels.size() == 2), Fault::attribute,
          "there are {} labels for {} intercepts", labels.size(), op.row_count());
  if (op.row_count() != labels.size()) expect_no_probit(op.post_transform);
  set_classified(node, labels, labels.size());
}

// Each vector has a coefficient in `rows` of the sums. A machine without vectors has `rows` linear sums.
void infer_machine(const ml::SupportVectors& op, Inference& node, std::int64_t vectors, std::int64_t rows) {
  require(!op.rho.empty(), Fault::attribute, "rho is missing");
  if (!op.kernel_params.empty()) expect_length(op.kernel_params, 3, "kernel_params");
  if (vectors == 0) {
    expect_matrix(node, op.coefficients, rows, "coefficients");
  } else {
    expect_matrix(node, op.support_vectors, vectors, "support_vectors");
    expect_length(op.coefficients, rows * vectors, "coefficients");
  }
  node.set_multiply_adds(row_count(node) * (std::ssize(op.support_vectors) + std::ssize(op.coefficients)));
}

void infer_svm_regressor(const ml::SVMRegressor& op, Inference& node) {
  infer_machine(op, node, op.n_supports.value_or(0), 1);
  node.set_shape(0, Dims{row_count(node), 1});
}

void infer_svm_classifier(const ml::SVMClassifier& op, Inference& node) {
  const Tensor labels = op.labels();
  const std::int64_t classes = labels.size();
  const std::int64_t vectors = op.vector_count();
  infer_machine(op, node, vectors, vectors == 0 ? classes : classes - 1);
  const std::int64_t pairs = classes * (classes - 1) / 2;
  if (vectors > 0) {
    require(classes > 1, Fault::attribute, "there must be two labels or more");
    expect_length(op.vectors_per_class, classes, "vectors_per_class");
    expect_length(op.rho, pairs, "rho");
    if (!op.prob_a.empty()) expect_length(op.prob_a, pairs, "prob_a");
    expect_length(op.prob_b, std::ssize(op.prob_a), "prob_b");
    if (classes == 2 && op.prob_a.empty()) expect_no_probit(op.post_transform);
    // The expansion has a weight for each pair and each vector or class.
    constexpr std::int64_t most_weights = 1 << 27;
    require(pairs <= most_weights / std::max(vectors, classes), Fault::limit,
            "{} pairs of classes with {} support vectors are past the limit of {} weights", pairs, vectors,
            most_weights);
  }
  set_classified(node, labels, vectors > 0 && op.prob_a.empty() ? std::max(pairs, classes) : classes);
}

// Each tree costs one addition.
void infer_trees(const op::Forest& forest, Inference& node) {
  for (const std::int64_t feature : forest.features) {
    require(!certainly_at_most(feature_count(node), feature), Fault::shape, "a node tests feature {}, but X is {}",
            feature, node.type(0));
  }
  node.set_shape(node.output_count() - 1, Dims{row_count(node), forest.target_count});
  node.set_multiply_adds(row_count(node) * std::ssize(forest.roots));
}

void infer_forest(const op::Forest& forest, Inference& node) {
  node.set_type(0, Type::tensor(node.element(0)));
  infer_trees(forest, node);
}

void infer_tree_regressor(const ml::TreeEnsembleRegressor& op, Inference& node) {
  const std::int64_t bases = base_values_of(op).size();
  require(bases == 0 || bases == op.n_targets, Fault::attribute, "there are {} base values for {} targets", bases,
          op.n_targets);
  infer_trees(forest_of(op), node);
}

void infer_tree_classifier(const ml::TreeEnsembleClassifier& op, Inference& node) {
  const Tensor labels = op.labels();
  const std::int64_t bases = base_values_of(op).size();
  require(bases == 0 || bases == labels.size() || (bases == 1 && labels.size() == 2), Fault::attribute,
          "there are {} base values for {} classes", bases, labels.size());
  infer_trees(forest_of(op), node);
  set_classified(node, labels, labels.size());
}

void infer_tree_ensemble(const ml::TreeEnsemble& op, Inference& node) {
  require(
      op.post_transform >= 0 && std::cmp_less_equal(op.post_transform, std::to_underlying(ml::PostTransform::probit)),
      Fault::attribute, "post_transform must be from 0 to 4, but is {}", op.post_transform);
  infer_trees(forest_of(op), node);
}

void infer_squared_distances(Inference& node) {
  const Dims rows = dims_of_rank(node, 0, 2, "X");
  const Dims vectors = dims_of_rank(node, 1, 2, "vectors");
  expect_dims(node, 1, {vectors[0], rows[1]}, "vectors");
  node.set_type(0, Type::tensor(node.element(0), Dims{rows[0], vectors[0]}));
}

void infer_pairwise_coupling(const op::PairwiseCoupling& op, Inference& node) {
  const Dim rows = dims_of_rank(node, 0, 2, "pairs").front();
  expect_dims(node, 0, {rows, op.classes * (op.classes - 1) / 2}, "pairs");
  node.set_type(0, Type::tensor(node.element(0), Dims{rows, op.classes}));
}

}  // namespace

Tensor ml::LinearClassifier::labels() const { return only_list("labels", {}, classlabels_ints, classlabels_strings); }

Tensor ml::SVMClassifier::labels() const { return only_list("labels", {}, classlabels_ints, classlabels_strings); }

std::int64_t ml::SVMClassifier::vector_count() const {
  std::int64_t total = 0;
  for (const std::int64_t count : vectors_per_class) {
    require(count >= 0 && count <= std::ssize(coefficients) - total, Fault::attribute,
            "vectors_per_class has {}, but there are {} coefficients in all", count, coefficients.size());
    total += count;
  }
  return total;
}

Tensor ml::TreeEnsembleClassifier::labels() const {
  return only_list("labels", {}, classlabels_int64s, classlabels_strings);
}

void add_ml_models_rules(RuleTable& table) {
  table.add<infer_linear_regressor, ml::LinearRegressor>();
  table.add<infer_linear_classifier, ml::LinearClassifier>();
  table.add<infer_svm_regressor, ml::SVMRegressor>();
  table.add<infer_svm_classifier, ml::SVMClassifier>();
  table.add<infer_tree_regressor, ml::TreeEnsembleRegressor>();
  table.add<infer_tree_classifier, ml::TreeEnsembleClassifier>();
  table.add<infer_tree_ensemble, ml::TreeEnsemble>();
  table.add<infer_forest, op::Forest>();
  table.add<infer_squared_distances, op::SquaredDistances>();
  table.add<infer_pairwise_coupling, op::PairwiseCoupling>();
}

}  // namespace nir
