// Linear models, support vector machines and tree ensembles. A label is always looked up by an ArgMax, whose operand is
// what the verifier takes for the classes' scores.
#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <numeric>
#include <ranges>

#include <nir/expressions.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/unary.hpp>

#include "nir/expansions/expansion.hpp"
#include "nir/expansions/forest.hpp"
#include "nir/expansions/misreadings.hpp"
#include "nir/expansions/support_vectors.hpp"

namespace nir {
namespace {

namespace ml = op::ml;
using ml::PostTransform;
using enum ElementType;

Value as_rows(Value x, ElementType type) {
  return converted(x.type().shape->size() == 1 ? node(op::Flatten{.axis = 0}, {x}) : x, type);
}

Tensor matrix_of(const std::vector<float>& list, std::int64_t rows) {
  return Tensor::of<float>({rows, std::ssize(list) / rows}, list);
}

Value affine(Value x, const Tensor& rows, const std::vector<float>& bias, float factor = 1) {
  const op::Gemm product{.alpha = factor, .trans_b = true};
  return bias.empty() ? node(product, {x, rows}) : node(product, {x, rows, Tensor::list(bias)});
}

Value column(Value matrix, std::int64_t index) { return gather(matrix, Tensor::list<std::int64_t>({index}), 1); }

// Winitzki's approximation of the inverse error function, which both onnxruntime and ONNX's reference have.
Value probit(Value p) {
  constexpr double a = 0.147;
  const Value x = p * 2 - 1;
  const Value logarithm = log((1 - x) * (1 + x));
  const Value middle = 2 / (std::numbers::pi * a) + 0.5 * logarithm;
  const Value magnitude = sqrt(sqrt(middle * middle - logarithm * (1 / a)) - middle);
  return node(op::Sign{}, {x}) * magnitude * std::numbers::sqrt2;
}

// Scores that are next to zero stay so, and take no part.
Value softmax_of_nonzeros(Value scores) {
  const Tensor last = Tensor::list<std::int64_t>({-1});
  const Value counts = abs(scores) > 1e-7;
  const Value greatest = node(op::ReduceMax{}, {scores, last});
  const Value powers = exp(scores - greatest);
  const Value total = node(op::ReduceSum{}, {where(counts, powers, 0), last});
  return where(counts, powers, scores * exp(-greatest)) / total;
}

// Of a single score, onnxruntime takes only the probit.
Value transformed(Value scores, PostTransform transform) {
  if (transform == PostTransform::probit) return probit(scores);
  if (transform == PostTransform::none || scores.type().shape->back() == 1) return scores;
  if (transform == PostTransform::logistic) return sigmoid(scores);
  return transform == PostTransform::softmax ? softmax(scores) : softmax_of_nonzeros(scores);
}

Value with_complement(Value probability) { return concat({1 - probability, probability}, 1); }
Value with_negative(Value score) { return concat({-score, score}, 1); }

Value label_of(const Tensor& labels, Value scores) {
  return gather(labels, node(op::ArgMax{.axis = 1, .keepdims = false}, {scores}));
}

// The second label if the one score exceeds the threshold, and else the first.
Value label_above(const Tensor& labels, Value score, double threshold) {
  return label_of(labels, node(op::Pad{}, {score, Tensor::list<std::int64_t>({0, 1, 0, 0}), threshold}));
}

Tensor zero_and_one(ElementType type) {
  return type == string ? Tensor::of_strings({2}, {"0", "1"}) : Tensor::list<std::int64_t>({0, 1});
}

Values linear_regressor(const ml::LinearRegressor& op, const Values& operands) {
  const Value sums = affine(as_rows(operands[0], float32), matrix_of(op.coefficients, op.targets), op.intercepts);
  return {transformed(sums, op.post_transform)};
}

Values linear_classifier(const ml::LinearClassifier& op, const Values& operands) {
  const Tensor labels = op.labels();
  const Value sums = affine(as_rows(operands[0], float32), matrix_of(op.coefficients, op.row_count()), op.intercepts);
  if (op.row_count() > 1) return {label_of(labels, sums), transformed(sums, op.post_transform)};
  if (labels.size() == 2) return {label_above(labels, sums, 0), with_complement(sums)};
  return {label_above(zero_and_one(labels.element_type()), sums, 0), transformed(sums, op.post_transform)};
}

// Between each row and each support vector.
Value kernels_of(const ml::SupportVectors& op, Value x, std::int64_t count) {
  const Tensor vectors = matrix_of(op.support_vectors, count);
  std::array<float, 3> parameters{};
  std::ranges::copy(op.kernel_params, parameters.begin());
  const auto [gamma, coef0, degree] = parameters;
  if (op.kernel_type == ml::KernelType::linear) return affine(x, vectors, {});
  if (op.kernel_type == ml::KernelType::rbf) return exp(node(op::SquaredDistances{}, {x, vectors}) * -gamma);
  const Value sums = affine(x, vectors, {coef0}, gamma);
  return op.kernel_type == ml::KernelType::sigmoid ? tanh(sums) : node(op::Pow{}, {sums, degree});
}

Values svm_regressor(const ml::SVMRegressor& op, const Values& operands) {
  const Value x = as_rows(operands[0], float32);
  const std::int64_t count = op.n_supports.value_or(0);
  const Value sum = affine(count == 0 ? x : kernels_of(op, x, count), matrix_of(op.coefficients, 1), {op.rho[0]});
  return {op.one_class ? where(sum > 0, Tensor::scalar(1.0F), Tensor::scalar(-1.0F)) : sum};
}

Values linear_svm_classifier(const ml::SVMClassifier& op, Value x) {
  const Tensor labels = op.labels();
  const Value sums = affine(x, matrix_of(op.coefficients, labels.size()), {op.rho[0]});
  const Value scores = transformed(sums, op.post_transform);
  if (labels.size() != 2 || !op.prob_a.empty()) return {label_of(labels, sums), scores};
  // onnxruntime also takes the second class if the first one's sum is high.
  const Value first = column(sums, 0);
  const bool is_positive = std::ranges::min(op.coefficients) >= 0;
  const Value is_high = is_positive ? node(op::GreaterOrEqual{}, {first, 0.5}) : first > 0;
  return {label_above(labels, cast(node(op::Or{}, {is_high, column(sums, 1) > first}), float32), 0.5), scores};
}

using Pair = std::pair<std::int64_t, std::int64_t>;

// For each pair of classes, a sum that is positive if the first wins. A vector of one class has a coefficient against
// each other class, in their order.
Value pairwise_sums(const ml::SVMClassifier& op, Value x, const std::vector<Pair>& pairs) {
  const std::int64_t count = op.vector_count();
  Extents starts(op.vectors_per_class.size());
  std::exclusive_scan(op.vectors_per_class.begin(), op.vectors_per_class.end(), starts.begin(), std::int64_t{0});
  Tensor weights = Tensor::zeros(float32, {std::ssize(pairs), count});
  for (const auto [row, pair] : std::views::enumerate(pairs)) {
    for (const auto& [own, against] : {Pair(pair.first, pair.second - 1), Pair(pair.second, pair.first)}) {
      std::copy_n(op.coefficients.begin() + (against * count) + starts[own], op.vectors_per_class[own],
                  weights.writable<float>().begin() + (row * count) + starts[own]);
    }
  }
  return affine(kernels_of(op, x, count), weights, op.rho);
}

// How many pairs each class wins, less a fraction that gives a tie to the earlier class.
Value votes_of(Value sums, const std::vector<Pair>& pairs, std::int64_t classes) {
  Tensor gains = Tensor::zeros(float32, {classes, std::ssize(pairs)});
  for (const auto [index, pair] : std::views::enumerate(pairs)) {
    gains.writable<float>()[(pair.first * std::ssize(pairs)) + index] = 1;
    gains.writable<float>()[(pair.second * std::ssize(pairs)) + index] = -1;
  }
  std::vector<float> if_none_is_positive;
  for (std::int64_t own = 0; own < classes; ++own) {
    if_none_is_positive.push_back(static_cast<float>(own) * (1 - (0.5F / static_cast<float>(classes))));
  }
  return affine(cast(sums > 0, float32), gains, if_none_is_positive);
}

Values svm_classifier(const ml::SVMClassifier& op, const Values& operands) {
  const Value x = as_rows(operands[0], float32);
  if (op.vector_count() == 0) return linear_svm_classifier(op, x);
  const Tensor labels = op.labels();
  std::vector<Pair> pairs;
  for (std::int64_t first = 0; first < labels.size(); ++first) {
    for (std::int64_t second = first + 1; second < labels.size(); ++second) pairs.emplace_back(first, second);
  }
  const Value sums = pairwise_sums(op, x, pairs);
  const Value label = pairs.size() == 1
                          ? gather(labels, node(op::ArgMax{.axis = 1, .keepdims = false, .select_last_index = true},
                                                {node(op::Pad{}, {sums, Tensor::list<std::int64_t>({0, 0, 0, 1})})}))
                          : label_of(labels, votes_of(sums, pairs, labels.size()));
  if (!op.prob_a.empty()) {
    constexpr float least = 1e-7F;
    const Value wins = sigmoid(-(sums * Tensor::list(op.prob_a) + Tensor::list(op.prob_b)));
    const Value each = node(op::PairwiseCoupling{labels.size()}, {node(op::Clip{}, {wins, least, 1 - least})});
    return {label, transformed(each, op.post_transform)};
  }
  if (pairs.size() > 1) return {label, transformed(sums, op.post_transform)};
  return {label, op.post_transform == PostTransform::none ? with_negative(sums) : with_complement(sums)};
}

// Trees compare and add in float32, unless the features are float64.
Value tree_features(Value x) { return as_rows(x, x.type().element == float64 ? float64 : float32); }

Value aggregated(const op::Forest& forest, Value x, ml::Aggregate aggregate) {
  const Value total = node(forest, {x});
  return aggregate == ml::Aggregate::average ? total / forest.roots.size() : total;
}

Value plus_bases(Value sums, const Tensor& bases) {
  return bases.size() == 0 ? sums : sums + bases.as(sums.type().element);
}

Values tree_regressor(const ml::TreeEnsembleRegressor& op, const Values& operands) {
  const Value total = aggregated(forest_of(op), tree_features(operands[0]), op.aggregate_function);
  return {transformed(converted(plus_bases(total, base_values_of(op)), float32), op.post_transform)};
}

Values tree_ensemble(const ml::TreeEnsemble& op, const Values& operands) {
  const Value total =
      aggregated(forest_of(op), tree_features(operands[0]), static_cast<ml::Aggregate>(op.aggregate_function));
  return {converted(transformed(total, static_cast<PostTransform>(op.post_transform)), operands[0].type().element)};
}

// For each row and class, whether a leaf gave it a weight.
Value is_scored(op::Forest forest, Value x) {
  forest.weights = Tensor::list(std::vector(forest.targets.size(), 1.0));
  return node(forest, {x}) > 0.5;
}

// A class that has neither a base value nor a weight is passed over.
Values from_all_scores(const ml::TreeEnsembleClassifier& op, const op::Forest& forest, Value x) {
  const Tensor labels = op.labels();
  const Tensor bases = base_values_of(op);
  const Value sums = plus_bases(node(forest, {x}), bases);
  const Value scores = transformed(converted(sums, float32), op.post_transform);
  if (labels.size() == 1) return {label_above(zero_and_one(labels.element_type()), sums, 0), scores};
  const bool may_win_unscored = bases.size() == 0 && forest.weights.size() > 0 &&
                                std::ranges::min(forest.weights.values<double>()) <= 0 &&
                                !scores_every_target(op, leaves_of(op), forest.target_count);
  constexpr float lowest = std::numeric_limits<float>::lowest();
  return {label_of(labels, may_win_unscored ? where(is_scored(forest, x), sums, lowest) : sums), scores};
}

// The one sum speaks for the second class, whichever class has the weights.
Values from_one_score(const ml::TreeEnsembleClassifier& op, op::Forest forest, Value x) {
  const std::vector<double> bases = base_values_of(op).to_reals();
  const std::size_t own = std::min<std::size_t>(forest.targets.front(), bases.size() - 1);
  const bool is_probability = sums_probabilities(op);
  forest.target_count = 1;
  std::ranges::fill(forest.targets, 0);
  const Value sum = bases.empty() ? node(forest, {x}) : node(forest, {x}) + bases[own];
  const Value score = converted(sum, float32);
  return {label_above(op.labels(), sum, is_probability ? 0.5 : 0),
          transformed(is_probability ? with_complement(score) : with_negative(score), op.post_transform)};
}

Values tree_classifier(const ml::TreeEnsembleClassifier& op, const Values& operands) {
  op::Forest forest = forest_of(op);
  forest.misreading = misreading_of(op);
  const Value x = tree_features(operands[0]);
  return has_one_score(op) && !forest.targets.empty() ? from_one_score(op, forest, x) : from_all_scores(op, forest, x);
}

constexpr auto model_table = std::to_array({
    Expansion::of<ml::LinearRegressor, linear_regressor>(),
    Expansion::of<ml::LinearClassifier, linear_classifier>(),
    Expansion::of<ml::SVMRegressor, svm_regressor>(),
    Expansion::of<ml::SVMClassifier, svm_classifier>(),
    Expansion::of<ml::TreeEnsembleRegressor, tree_regressor>(),
    Expansion::of<ml::TreeEnsembleClassifier, tree_classifier>(),
    Expansion::of<ml::TreeEnsemble, tree_ensemble>(),
});

}  // namespace

std::span<const Expansion> model_expansions() { return model_table; }

}  // namespace nir
