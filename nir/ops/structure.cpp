#include <nir/ops/structure.hpp>

#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

// The builder types inputs and captures itself, and nothing is known of a rejected node.
void infer_nothing(Inference& /*node*/) {}

void infer_constant(const op::Constant& constant, Inference& node) {
  node.set_facts(0, {.type = constant.value.type(), .constant = constant.value});
}

void infer_opaque(const op::Opaque& opaque, Inference& node) {
  for (std::size_t i = 0; i < opaque.results.size(); ++i) node.set_type(i, opaque.results[i]);
}

BodyInputs begin_call(const op::Call& /*call*/, Inference& node) {
  BodyInputs inputs;
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    if (node.has(i)) inputs.facts.push_back(node.facts(i));
  }
  return inputs;
}

void infer_call(Inference& node) {
  const Body& body = node.bodies().front();
  if (body.failure) throw Error(Failure::invalid, {*body.failure});
  const Graph& function = *body.graph;
  require(node.output_count() <= function.outputs().size(), Fault::operands,
          "the node has {} results, but its function has {}", node.output_count(), function.outputs().size());
  for (std::size_t i = 0; i < node.output_count(); ++i) node.set_facts(i, function[function.outputs()[i].value]);
  Dim multiply_adds = 0;
  for (const Node& inner : function.nodes()) multiply_adds = multiply_adds + inner.multiply_adds;
  node.set_multiply_adds(multiply_adds);
}

}  // namespace

void add_structure_rules(RuleTable& table) {
  table.add<infer_nothing, op::Input, op::Capture, op::Invalid>();
  table.add<infer_constant, op::Constant>();
  table.add<infer_opaque, op::Opaque>();
  table.add_with_bodies<infer_call, begin_call, op::Call>();
}

}  // namespace nir
