// Fusions of float operators that take a pattern for more than it is.
#include <algorithm>
#include <array>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/shapes/axes.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

bool is_last_axis(const Survey& survey, ValueId value, std::int64_t axis) {
  return axis == -1 || std::cmp_equal(axis + 1, survey.rank(value).value_or(0));
}

const Node& source_past_casts(const Site& site, ValueId value) {
  const Node& source = site.source(value);
  return source.op.is<op::Cast>() ? site.source(source.inputs.front()) : source;
}

// The first operand that such an operator gives, or null.
template <Operator Struct>
const Node* any_source(const Site& site, const Node* node) {
  if (node == nullptr) return nullptr;
  for (const ValueId operand : node->inputs) {
    if (operand && source_past_casts(site, operand).op.is<Struct>()) return &source_past_casts(site, operand);
  }
  return nullptr;
}

bool may_average_rows(const Survey& survey, const Node& mean) {
  const std::optional<double> axis = survey.scalar(operand_of(mean, 1));
  return axis && (is_last_axis(survey, mean.inputs[0], static_cast<std::int64_t>(*axis)) ||
                  survey.may_be_transposed(mean.inputs[0]));
}

// The pattern is told by its operators alone, whatever the exponent and the order of the operands.
Patch check_normalization(const Site& site) {
  if (!site.survey.has_any_of<op::ReduceMean>()) return {};
  const Node* root = any_source<op::Sqrt>(site, &site.node);
  const Node* sum = any_source<op::Add>(site, root);
  const Node* variance = any_source<op::ReduceMean>(site, sum);
  const Node* power = any_source<op::Pow>(site, variance);
  if (power == nullptr || !may_average_rows(site.survey, *variance)) return {};
  const auto is_scaled = [](const Node* reader) { return is_any_of<op::Mul, op::Cast>(*reader); };
  if (std::ranges::none_of(site.survey.readers_after(site.result()), is_scaled)) return {};

  const auto keeps_axis = [](const Node* mean) { return mean->op.as<op::ReduceMean>()->keepdims; };
  bool is_exact = &site.source(site.operand(1)) == root && site.survey.scalar(power->inputs[1]) == 2 &&
                  site.survey.scalar(sum->inputs[1]) && keeps_axis(variance);
  const Node* difference = any_source<op::Sub>(site, power);
  if (const Node* mean = any_source<op::ReduceMean>(site, difference)) {
    is_exact = is_exact && &source_past_casts(site, difference->inputs[1]) == mean && keeps_axis(mean);
  }
  if (is_exact) return {};
  return site.refuse_defect(
      "may take the nodes before it for a layer normalization, from which they differ in the exponent, the epsilon, "
      "keepdims or the order of operands");
}

Patch check_skip_normalization(const Site& site) {
  const auto& normalization = *site.node.op.as<op::LayerNormalization>();
  if (is_last_axis(site.survey, site.operand(0), normalization.axis) || site.survey.rank(site.operand(1)) != 1) {
    return {};
  }
  if (!source_past_casts(site, site.operand(0)).op.is<op::Add>()) return {};
  return site.refuse_defect("may merge the Add before it, and then normalizes the last axis alone");
}

Dim size_after(const Dims& dims, std::size_t axis) {
  return product({std::from_range, dims | std::views::drop(axis + 1)});
}

// It is folded into a MatMul's columns, even if Reshapes and Transposes have put other elements in the channels.
Patch check_batch_normalization(const Site& site) {
  const Shape& shape = site.graph.type(site.operand(0)).shape;
  if (!site.survey.has_any_of<op::MatMul>() || !shape || shape->size() < 2) return {};
  const Dim channels = (*shape)[1];
  Dim stride = size_after(*shape, 1);  // between the channels, as the elements lie before each node
  const Node* node = &site.graph.producer(site.operand(0));
  while (is_any_of<op::Reshape, op::Squeeze, op::Unsqueeze, op::Transpose>(*node) || site.survey.handed_on(*node)) {
    const ValueId same = site.survey.handed_on(*node);
    const ValueId operand = same ? same : node->inputs.front();
    if (const auto* transpose = node->op.as<op::Transpose>()) {
      const Dims before = site.graph.type(operand).shape.value_or(Dims());
      const Dims after = site.graph.type(node->outputs.front()).shape.value_or(Dims());
      Dim moved;
      for (std::size_t axis = 0; axis < std::min(before.size(), after.size()); ++axis) {
        if (!certainly_equal(after[axis], channels) || !certainly_equal(size_after(after, axis), stride)) continue;
        moved = size_after(before, transpose->perm.empty() ? before.size() - 1 - axis
                                                           : resolve_axis(transpose->perm[axis], before.size()));
      }
      stride = moved;
    }
    node = &site.graph.producer(operand);
  }
  if (!node->op.is<op::MatMul>() || stride == 1 || channels == 1 || site.survey.varies(node->inputs[1])) return {};
  const Shape& columns = site.graph.type(node->outputs.front()).shape;
  if (columns && (columns->size() != 2 || certainly_different(columns->back(), channels))) return {};
  return site.refuse_defect(
      "may fold it into the columns of the MatMul before it, although those are not its channels");
}

Patch check_vector_product(const Site& site) {
  if (site.survey.rank(site.operand(1)) != 1 || site.survey.rank(site.operand(0)) == 1) return {};
  if (!site.survey.may_be_transposed(site.operand(0))) return {};
  return site.refuse_defect("may merge a Transpose into it, and then multiplies by the vector wrongly");
}

Patch check_idle_transpose(const Site& site) {
  const Extents& order = site.node.op.as<op::Transpose>()->perm;
  if (order != Extents{0, 1}) return {};
  const auto is_gemm = [](const Node* node) { return node->op.is<op::Gemm>(); };
  if (!is_gemm(&site.source(site.operand(0))) &&
      std::ranges::none_of(site.survey.readers_after(site.result()), is_gemm)) {
    return {};
  }
  return site.refuse_defect("may merge it into a Gemm as if it swapped the axes");
}

// A Slice counts a negative start or end from the back, and so does not give a range that passes zero.
Patch check_gathered_range(const Site& site) {
  if (!site.survey.has_any_of<op::Range>()) return {};
  const Node& range = site.source(site.operand(1));
  const auto is_stored = [&](ValueId value) { return site.source(value).op.is<op::Constant>(); };
  if (!range.op.is<op::Range>() || std::ranges::all_of(range.inputs, is_stored)) return {};
  const auto is_position = [&](ValueId end) { return site.graph[end].contents || site.survey.scalar(end) >= 0; };
  if (is_position(range.inputs[0]) && is_position(range.inputs[1])) return {};
  return site.refuse_defect("may make a Slice of it and its Range, which differs where the range has a negative end");
}

// The fusions of attention know the masks of BERT, GPT-2 and DistilBERT, in the forms that they had up to opset 13.
Patch check_attention_mask(const Site& site) {
  const Node& masked = site.source(site.operand(0));
  if (site.node.provenance.opset > 13) return {};
  const Node* mask = nullptr;
  if (masked.op.is<op::Add>()) {
    mask = any_source<op::Unsqueeze>(site, any_source<op::Sub>(site, any_source<op::Mul>(site, &masked)));
  } else if (masked.op.is<op::Where>()) {
    mask = any_source<op::Equal>(site, any_source<op::Reshape>(site, any_source<op::Expand>(site, &masked)));
  }
  if (mask == nullptr || !site.survey.varies(mask->outputs.front())) return {};
  return site.refuse("may fuse the attention around it, which then takes the mask for ones that are followed by zeros");
}

Patch check_integer_reciprocal(const Site& site) {
  if (!is_integer(site.graph.type(site.result()).element) || site.survey.scalar(site.operand(0)) != 1) return {};
  const auto is_product = [](const Node* reader) { return reader->op.is<op::Mul>(); };
  if (!site.survey.varies(site.result()) ||
      std::ranges::none_of(site.survey.readers_after(site.result()), is_product)) {
    return {};
  }
  return site.refuse_defect("may compute (1 / x) * y as y / x, even for integers");
}

}  // namespace

Rules float_defects() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::Div::schema, check_normalization},
      {&op::Div::schema, check_integer_reciprocal},
      {&op::LayerNormalization::schema, check_skip_normalization},
      {&op::BatchNormalization::schema, check_batch_normalization},
      {&op::MatMul::schema, check_vector_product},
      {&op::Transpose::schema, check_idle_transpose},
      {&op::Softmax::schema, check_attention_mask},
      {&op::Gather::schema, check_gathered_range},
  });
  return rules;
}

}  // namespace nir::runtime::ort
