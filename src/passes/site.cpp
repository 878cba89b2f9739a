#include "src/passes/site.hpp"

#include <nir/ops/structure.hpp>

namespace nir::passes {

const Op& operator_of(Value value) { return value.builder->graph().producer(value.id).op; }

Producer producer_of(Value value) {
  const Node& node = value.builder->graph().producer(value.id);
  Producer producer{.op = node.op, .name = node.name};
  for (const ValueId input : node.inputs) producer.operands.push_back(input ? Value{value.builder, input} : Value{});
  return producer;
}

std::optional<Tensor> stored_tensor(Value value) {
  const auto* constant = value ? operator_of(value).as<op::Constant>() : nullptr;
  return constant ? std::optional(constant->value) : std::nullopt;
}

std::optional<Producer> Site::absorbable(std::size_t index) const {
  if (!is_only_user_of(index)) return std::nullopt;
  // If the operand's own node has just been replaced, its users are not known until the next round.
  if (&operator_of(operands[index]).schema() != &graph.producer(node.inputs[index]).op.schema()) return std::nullopt;
  return producer_of(operands[index]);
}

}  // namespace nir::passes
