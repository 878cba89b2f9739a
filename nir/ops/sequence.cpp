#include <algorithm>
#include <utility>

#include <nir/ops/sequence.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/shapes/slices.hpp"

namespace nir {
namespace {

const Type& item_type(const Inference& node) { return *node.type(0).inner; }

Type common_item(const Type& a, const Type& b) {
  const auto common = join(a, b);
  if (!common) reject(Fault::type, "the items of a sequence must have one type: {} and {}", a, b);
  return *common;
}

void infer_sequence_empty(const op::SequenceEmpty& op, Inference& node) {
  node.set_type(0, Type::sequence(Type::tensor(op.dtype.value_or(ElementType::float32))));
}

void infer_sequence_construct(Inference& node) {
  Type item = node.type(0);
  for (std::size_t input = 1; input < node.input_count(); ++input) item = common_item(item, node.type(input));
  node.set_type(0, Type::sequence(std::move(item)));
}

void infer_sequence_insert(Inference& node) {
  expect_one_element(node, 2, "position");
  node.set_type(0, Type::sequence(common_item(item_type(node), node.type(1))));
}

void infer_sequence_at(Inference& node) {
  expect_one_element(node, 1, "position");
  node.set_type(0, item_type(node));
}

void infer_sequence_erase(Inference& node) {
  expect_one_element(node, 1, "position");
  node.set_type(0, node.type(0));
}

void infer_scalar_result(Inference& node) { node.set_shape(0, Dims{}); }

// The length that all parts share, if they certainly do.
Dim part_length(Inference& node, const Dim& whole) {
  const auto lengths = list_operand(node, 1, "split");
  if (!lengths || !node.shape(1)) return {};
  if (node.rank(1) == 1) {
    expect_partition(*lengths, whole);
    return !lengths->empty() && std::ranges::count(*lengths, lengths->front()) == std::ssize(*lengths)
               ? lengths->front()
               : Dim();
  }
  const Dim& length = lengths->front();
  require(!certainly_at_most(length, 0), Fault::value, "split must be positive, but is {}", length);
  return certainly_equal(whole / length * length, whole) ? length : Dim();
}

void infer_split_to_sequence(const op::SplitToSequence& op, Inference& node) {
  node.set_type(0, Type::sequence(Type::tensor(node.element(0))));
  Dims dims = node.dims(0);
  const auto axis = dims.begin() + static_cast<std::ptrdiff_t>(resolve_axis(op.axis, dims.size()));
  *axis = node.has(1) ? part_length(node, *axis) : 1;
  if (!node.has(1) && !op.keepdims) dims.erase(axis);
  node.set_type(0, Type::sequence(Type::tensor(node.element(0), std::move(dims))));
}

void infer_concat_from_sequence(const op::ConcatFromSequence& op, Inference& node) {
  Type result = item_type(node);
  if (result.shape) {
    Dims& dims = *result.shape;
    const std::size_t axis = resolve_axis(op.axis, dims.size() + (op.new_axis ? 1 : 0));
    if (op.new_axis) dims.emplace(dims.begin() + static_cast<std::ptrdiff_t>(axis));
    dims[axis] = Dim();
  }
  node.set_type(0, std::move(result));
}

void infer_optional(const op::Optional& op, Inference& node) {
  if (node.has(0)) {
    node.set_type(0, Type::optional(node.type(0)));
    return;
  }
  if (!op.type) reject(Fault::attribute, "an empty optional needs a type");
  node.set_type(0, Type::optional(*op.type));
}

void infer_optional_get_element(Inference& node) {
  node.set_type(0, node.type(0).kind == Type::Kind::optional ? item_type(node) : node.type(0));
}

}  // namespace

void add_sequence_rules(RuleTable& table) {
  table.add<infer_sequence_empty, op::SequenceEmpty>();
  table.add<infer_sequence_construct, op::SequenceConstruct>();
  table.add<infer_sequence_insert, op::SequenceInsert>();
  table.add<infer_sequence_at, op::SequenceAt>();
  table.add<infer_sequence_erase, op::SequenceErase>();
  table.add<infer_scalar_result, op::SequenceLength, op::OptionalHasElement>();
  table.add<infer_split_to_sequence, op::SplitToSequence>();
  table.add<infer_concat_from_sequence, op::ConcatFromSequence>();
  table.add<infer_optional, op::Optional>();
  table.add<infer_optional_get_element, op::OptionalGetElement>();
}

}  // namespace nir
