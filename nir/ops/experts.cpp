#include <array>
#include <cstddef>
#include <cstdint>

#include <nir/ops/experts.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

namespace microsoft = op::microsoft;

// Of the matrix of one expert.
struct ExpertLayer {
  Dim outputs;
  Dim inputs;
};

struct Experts {
  Dim count;
  std::array<ExpertLayer, 2> layers;
};

// Each layer has `per_layer` operands from the third on: first the weights, and last the bias.
template <class Struct>
Experts infer_experts(const Struct& op, Inference& node, std::size_t per_layer, std::int64_t per_element) {
  node.set_shape(0, node.shape(0));
  node.set_multiply_adds(Dim());
  const Dims& input = node.dims(0);
  require(input.size() == 2 || input.size() == 3, Fault::shape, "the input must have rank 2 or 3, but is {}",
          node.type(0));
  const Dim tokens = product(Dims(input.begin(), input.end() - 1));
  const Dim& hidden = input.back();
  const Dims second = dims_of_rank(node, 2 + per_layer, 3, "fc2_experts_weights");
  const Dim& count = second[0];
  expect_dims(node, 1, {tokens, count}, "router_probs");
  require(op.k >= 1 && !certainly_less(count, op.k), Fault::attribute, "k must be from 1 to the {} experts, but is {}",
          count, op.k);
  require(!certainly_less(hidden, 1) && hidden.number().value_or(0) % per_element == 0, Fault::shape,
          "the last dimension of {} must be a positive multiple of {}", node.type(0), per_element);

  // Old files state the last two dimensions the other way round, so only their product counts.
  const Dim inner = second[1] * second[2] * per_element / hidden;
  require(!certainly_less(inner, 1) && inner.number().value_or(0) % per_element == 0, Fault::shape,
          "the weights {} do not fit the input {}", node.type(2 + per_layer), node.type(0));
  const bool has_third = node.has(2 + (2 * per_layer));
  const bool has_pairs = op.activation_type == microsoft::ExpertActivation::swiglu && !has_third;
  const Experts experts{.count = count, .layers = {{{inner * (has_pairs ? 2 : 1), hidden}, {hidden, inner}}}};
  for (std::size_t weights = 2; const ExpertLayer& layer : experts.layers) {
    const Dim size = count * layer.outputs * (layer.inputs / per_element);
    const Dim actual = node.type(weights).size();
    const bool overflows = !size.is_number() && hidden.is_number() && node.type(2 + per_layer).size().is_number();
    require(!overflows && !certainly_different(actual, size), Fault::shape,
            "{} experts need {} by {} weights each, but they are {}", count, layer.outputs, layer.inputs,
            node.type(weights));
    expect_dims(node, weights + per_layer - 1, {count, layer.outputs}, "a bias");
    weights += per_layer;
  }
  node.set_multiply_adds(tokens * op.k * hidden * inner * (has_pairs || has_third ? 3 : 2));
  return experts;
}

void infer_moe(const microsoft::MoE& op, Inference& node) { infer_experts(op, node, 2, 1); }

void infer_qmoe(const microsoft::QMoE& op, Inference& node) {
  const std::int64_t bits = op.expert_weight_bits;
  require(bits == 2 || bits == 4 || bits == 8, Fault::unsupported, "expert_weight_bits must be 2, 4 or 8, but is {}",
          bits);
  require(op.block_size >= 0 && op.block_size % 16 == 0, Fault::attribute,
          "block_size must be a multiple of 16, but is {}", op.block_size);
  const Experts experts = infer_experts(op, node, 3, 8 / bits);
  for (std::size_t i = 0; const ExpertLayer& layer : experts.layers) {
    Dims dims{experts.count, layer.outputs};
    if (op.block_size > 0) dims.push_back(ceil_div(layer.inputs, op.block_size));
    expect_dims(node, 3 + (3 * i), dims, "the scales");
    dims.back() = ceil_div(dims.back(), 8 / bits);
    expect_dims(node, 11 + i++, dims, "the zero points");
  }
  expect_dims(node, 14, node.dims(1), "router_weights");
}

}  // namespace

void add_experts_rules(RuleTable& table) {
  table.add<infer_moe, microsoft::MoE>();
  table.add<infer_qmoe, microsoft::QMoE>();
}

}  // namespace nir
