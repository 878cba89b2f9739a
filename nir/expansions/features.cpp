// The operators that prepare features.
#include <array>
#include <cmath>
#include <ranges>

#include <nir/expressions.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/ml_features.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/unary.hpp>

#include "nir/expansions/expansion.hpp"

namespace nir {
namespace {

namespace ml = op::ml;
using enum ElementType;

Value in_floats(Value x) { return is_float(x.type().element) ? x : cast(x, float32); }

Values scaler(const ml::Scaler& op, const Values& operands) {
  const Value x = in_floats(operands[0]);
  const ElementType type = x.type().element;
  return {converted((x - Tensor::list(op.offset).as(type)) * Tensor::list(op.scale).as(type), float32)};
}

// Where the norm is zero, it leaves the elements as they are.
Value normalized(Value x, ml::Norm norm, std::int64_t axis) {
  const Tensor axes = Tensor::list<std::int64_t>({axis});
  if (norm == ml::Norm::max) {
    const Value greatest = node(op::ReduceMax{}, {x, axes});
    return x / (greatest + cast(equal(greatest, 0), x.type().element));
  }
  const Value length = node(norm == ml::Norm::l1 ? Op(op::ReduceL1{}) : Op(op::ReduceL2{}), {x, axes});
  return x / (length + cast(node(op::LessOrEqual{}, {length, 0}), x.type().element));
}

Values normalizer(const ml::Normalizer& op, const Values& operands) {
  return {normalized(converted(operands[0], float32), op.norm, -1)};
}

Values lp_normalization(const op::LpNormalization& op, const Values& operands) {
  return {normalized(operands[0], op.p == 1 ? ml::Norm::l1 : ml::Norm::l2, op.axis)};
}

Values binarizer(const ml::Binarizer& op, const Values& operands) {
  const ElementType type = operands[0].type().element;
  return {cast((is_float(type) ? operands[0] : cast(operands[0], float64)) > op.threshold, type)};
}

Values imputer(const ml::Imputer& op, const Values& operands) {
  const Value x = operands[0];
  const ElementType type = x.type().element;
  const Tensor replaced =
      is_float(type) ? Tensor::scalar(op.replaced_value_float) : Tensor::scalar(op.replaced_value_int64);
  const bool replaces_nan = is_float(type) && std::isnan(op.replaced_value_float);
  return {where(replaces_nan ? node(op::IsNaN{}, {x}) : equal(x, replaced.as(type)), op.imputed().as(type), x)};
}

Values category_mapper(const ml::CategoryMapper& op, const Values& operands) {
  ml::LabelEncoder encoder{.default_int64 = op.default_int64, .default_string = op.default_string};
  const bool takes_text = operands[0].type().element == string;
  (takes_text ? encoder.keys_strings : encoder.values_strings) = op.cats_strings;
  (takes_text ? encoder.values_int64s : encoder.keys_int64s) = op.cats_int64s;
  return {node(encoder, {operands[0]})};
}

Values feature_vectorizer(const ml::FeatureVectorizer& op, const Values& operands) {
  const auto list = [](const Extents& entries) { return Tensor::list(entries); };
  std::vector<Argument> parts;
  for (const auto& [operand, width] : std::views::zip(operands, op.inputdimensions)) {
    Value rows = node(op::Flatten{.axis = operand.type().shape->size() == 1 ? 0 : 1}, {converted(operand, float32)});
    if (!certainly_equal(rows.type().shape->back(), width)) {
      const Value padded = node(op::Pad{}, {rows, list({0, 0, 0, width})});
      rows = node(op::Slice{}, {padded, list({0}), list({width}), list({1})});
    }
    parts.emplace_back(rows);
  }
  return {concat(parts, 1)};
}

constexpr auto feature_table = std::to_array({
    Expansion::of<ml::Scaler, scaler>(),
    Expansion::of<ml::Normalizer, normalizer>(),
    Expansion::of<op::LpNormalization, lp_normalization>(),
    Expansion::of<ml::Binarizer, binarizer>(),
    Expansion::of<ml::Imputer, imputer>(),
    Expansion::of<ml::CategoryMapper, category_mapper>(),
    Expansion::of<ml::FeatureVectorizer, feature_vectorizer>(),
});

}  // namespace

std::span<const Expansion> feature_expansions() { return feature_table; }

}  // namespace nir
