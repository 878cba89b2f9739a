#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <nir/ops/recurrent.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

struct Layer {
  std::int64_t gates;
  std::int64_t directions;
  std::optional<std::int64_t> hidden_size;
  bool batch_first;
};

void infer_layer(const Layer& layer, Inference& node) {
  const Dims x = dims_of_rank(node, 0, 3, "X");
  const Dim& steps = x[layer.batch_first ? 1 : 0];
  const Dim& batch = x[layer.batch_first ? 0 : 1];
  const Dim hidden = layer.hidden_size ? *layer.hidden_size : dims_of_rank(node, 2, 3, "R")[2];
  const Dim stacked = hidden * layer.gates;
  require(!hidden.is_number() || certainly_less(0, stacked * 2), Fault::attribute,
          "hidden_size must be positive and fit the weights, but is {}", hidden);

  const Dim directions = layer.directions;
  const Dims state = layer.batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  expect_dims(node, 1, {directions, stacked, x[2]}, "W");
  expect_dims(node, 2, {directions, stacked, hidden}, "R");
  expect_dims(node, 3, {directions, stacked * 2}, "B");
  expect_dims(node, 4, {batch}, "sequence_lens");
  expect_dims(node, 5, state, "initial_h");
  expect_dims(node, 6, state, "initial_c");
  expect_dims(node, 7, {directions, hidden * 3}, "P");

  node.set_shape(0,
                 layer.batch_first ? Dims{batch, steps, directions, hidden} : Dims{steps, directions, batch, hidden});
  node.set_shape(1, state);
  node.set_shape(2, state);
  node.set_multiply_adds(steps * batch * directions * stacked * (x[2] + hidden));
}

template <class Struct, std::int64_t gates, std::size_t activations>
void infer_recurrent(const Struct& op, Inference& node) {
  const std::size_t directions = op.direction == op::RecurrentDirection::bidirectional ? 2 : 1;
  const std::size_t given = op.activations.size();
  // RNN's default names two, whatever its direction.
  require(given == 0 || given == activations * directions || given == Struct().activations.size(), Fault::attribute,
          "activations must name {} functions, but names {}", activations * directions, given);
  require(
      std::ranges::all_of(op.activations, [](auto function) { return function <= op::ActivationFunction::softplus; }),
      Fault::attribute, "activations must not name Selu or Clip, which only fused operators take");
  require(op.clip.value_or(1) > 0, Fault::attribute, "clip must be positive, but is {}", op.clip.value_or(1));
  infer_layer({gates, static_cast<std::int64_t>(directions), op.hidden_size, op.layout}, node);
}

}  // namespace

void add_recurrent_rules(RuleTable& table) {
  table.add<infer_recurrent<op::RNN, 1, 1>, op::RNN>();
  table.add<infer_recurrent<op::GRU, 3, 2>, op::GRU>();
  table.add<infer_recurrent<op::LSTM, 4, 3>, op::LSTM>();
}

}  // namespace nir
