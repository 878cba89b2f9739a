#include "src/verify/lower/sequences.hpp"

#include <algorithm>
#include <utility>

#include <nir/expressions.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/sequence.hpp>
#include <nir/ops/shape.hpp>

#include "nir/shapes/axes.hpp"

namespace nir::lowering {
namespace {

Value sequence_of(Builder& builder, const Values& items, ElementType type) {
  return items.empty() ? builder.add(op::SequenceEmpty{type}, {}) : builder.add(op::SequenceConstruct{}, items);
}

/// Counted from the front, if it is known and at most `last`. An omitted one is `last`.
std::optional<std::int64_t> position_in(const Values& items, const Values& operands, std::size_t operand,
                                        std::int64_t last) {
  std::int64_t position = last;
  if (operand < operands.size() && operands[operand]) {
    const std::optional<Tensor>& known = operands[operand].info().constant;
    if (!known || known->size() != 1) return {};
    position = known->to_integers().front();
    if (position < 0) position += std::ssize(items);
  }
  return position >= 0 && position <= last ? std::optional(position) : std::nullopt;
}

std::optional<Value> split(Builder& builder, const op::SplitToSequence& op, const Values& operands) {
  constexpr std::int64_t most_parts = 10'000;
  const Type whole = operands[0].type();
  const bool has_lengths = operands.size() > 1 && operands[1];
  const std::optional<Tensor> given = has_lengths ? operands[1].info().constant : Tensor::scalar<std::int64_t>(1);
  if (!whole.shape || !given) return {};
  const std::optional<std::int64_t> size = (*whole.shape)[resolve_axis(op.axis, whole.shape->size())].number();
  Extents lengths = given->to_integers();
  if (given->rank() == 0) {
    const std::int64_t each = std::exchange(lengths, {}).front();
    if (!size || each <= 0 || *size / each > most_parts) return {};
    for (std::int64_t rest = *size; rest > 0; rest -= each) lengths.push_back(std::min(each, rest));
  }
  if (lengths.empty()) return sequence_of(builder, {}, whole.element);
  Values parts = builder.add_node(op::Split{.axis = op.axis}, {operands[0], builder.constant(Tensor::list(lengths))},
                                  {.outputs = lengths.size()});
  if (!has_lengths && !op.keepdims) {
    for (Value& part : parts) part = node(op::Squeeze{}, {part, Tensor::list<std::int64_t>({op.axis})});
  }
  return sequence_of(builder, parts, whole.element);
}

}  // namespace

bool takes_known_items(const Schema& schema) {
  return schema.name.contains("Sequence") && schema.signature.contains(":sequence");
}

std::optional<Values> items_of(Value sequence) {
  const Node& producer = sequence.builder->graph().producer(sequence.id);
  if (!producer.op.is<op::SequenceConstruct>() && !producer.op.is<op::SequenceEmpty>()) return {};
  Values items;
  for (const ValueId item : producer.inputs) items.push_back({sequence.builder, item});
  return items;
}

std::optional<Value> on_known_items(Builder& builder, const Op& op, const Values& operands) {
  if (const auto* splitting = op.as<op::SplitToSequence>()) return split(builder, *splitting, operands);
  std::optional<Values> items = operands.empty() || !operands[0] ? std::nullopt : items_of(operands[0]);
  if (!items) return {};
  const std::int64_t count = std::ssize(*items);
  const ElementType type = operands[0].type().inner->element;
  if (op.is<op::Identity>()) return operands[0];
  if (op.is<op::SequenceLength>()) return builder.constant(Tensor::scalar(count));
  if (op.is<op::SequenceAt>()) {
    return position_in(*items, operands, 1, count - 1).transform([&](std::int64_t at) { return (*items)[at]; });
  }
  if (op.is<op::SequenceInsert>()) {
    const std::optional<std::int64_t> at = position_in(*items, operands, 2, count);
    if (!at) return {};
    items->insert(items->begin() + *at, operands[1]);
    return sequence_of(builder, *items, type);
  }
  if (op.is<op::SequenceErase>()) {
    const std::optional<std::int64_t> at = position_in(*items, operands, 1, count - 1);
    if (!at) return {};
    items->erase(items->begin() + *at);
    return sequence_of(builder, *items, type);
  }
  const auto* joining = op.as<op::ConcatFromSequence>();
  if (joining == nullptr || items->empty()) return {};
  if (joining->new_axis) {
    for (Value& item : *items) item = node(op::Unsqueeze{}, {item, Tensor::list<std::int64_t>({joining->axis})});
  }
  return builder.add(op::Concat{.axis = joining->axis}, *items);
}

}  // namespace nir::lowering
