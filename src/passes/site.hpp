#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <nir/builder.hpp>

namespace nir::passes {

// A node and its operands in the graph under construction.
struct Producer {
  Op op;
  Values operands;
  std::string name;
};

// The reference lasts until the next node is added.
const Op& operator_of(Value value);
// Takes time in proportion to the operands, of which a Concat may have a million.
Producer producer_of(Value value);
// The tensor, if the value is a stored one. A value that the builder merely computed may stand for a quantized one.
std::optional<Tensor> stored_tensor(Value value);

// One node of the graph that is being simplified, as a rewrite sees it.
struct Site {
  Builder& builder;
  const Graph& graph;
  const Node& node;
  const Values& copies;
  Values operands;                          // the copies of the node's
  const std::vector<std::uint32_t>& users;  // by value of `graph`: how many nodes and outputs use it
  bool may_round;                           // whether results may change by rounding
  std::int64_t& spare_bytes;                // by how much folding may still enlarge the model

  Value operand(std::size_t index) const { return index < operands.size() ? operands[index] : Value{}; }
  const Type& result_type() const { return graph.type(node.outputs.front()); }
  // Whether nothing else needs the operand, so that replacing this node also removes that one.
  bool is_only_user_of(std::size_t index) const { return users[node.inputs[index].index] == 1; }
  // The node that gives the operand, if it can be merged into this one without being computed twice.
  std::optional<Producer> absorbable(std::size_t index) const;
  // A node in this one's place, under its name.
  Values replace_with(const Op& op, const Values& inputs) const { return {builder.add(op, inputs, node.name)}; }
};

// Each offers the values that replace the node's results, or nothing if it does not apply.
using Replacement = std::optional<Values>;

Replacement fold_constant(const Site& site);
Replacement take_constant_branch(const Site& site);
Replacement remove_identity(const Site& site);
Replacement join_reshapes(const Site& site);
Replacement join_transposes(const Site& site);
Replacement fuse_matmul_and_add(const Site& site);
Replacement fold_batch_normalization(const Site& site);

}  // namespace nir::passes
