#include <cmath>

#include <nir/ops/qonnx.hpp>

#include "nir/expansions/rounding_mode.hpp"
#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

namespace qonnx = op::qonnx;

void expect_bit_width(Inference& node, std::size_t input, std::string_view role) {
  constexpr double most_bits = 64;
  expect_one_element(node, input, role);
  const Tensor* width = node.constant(input);
  if (width == nullptr) return;
  const double bits = width->to_reals().front();
  require(bits >= 1 && bits <= most_bits && bits == std::floor(bits), Fault::value,
          "{} must be a whole number from 1 to {}, but is {}", role, most_bits, bits);
}

// The result has the shape of all these operands, broadcast together.
void infer_with_parameters(Inference& node, std::initializer_list<std::size_t> parameters) {
  Dims dims = node.dims(0);
  for (const std::size_t input : parameters) {
    std::optional<Dims> both = broadcast(dims, node.dims(input));
    require(both.has_value(), Fault::shape, "operand {} does not broadcast with X: {} and {}", input, node.type(input),
            node.type(0));
    dims = *std::move(both);
  }
  node.set_shape(0, std::move(dims));
}

void infer_quant(const qonnx::Quant& op, Inference& node) {
  rounding_mode_named(op.rounding_mode);
  expect_bit_width(node, 3, "bitwidth");
  infer_with_parameters(node, {1, 2});
}

void infer_bipolar_quant(Inference& node) { infer_with_parameters(node, {1}); }

void infer_trunc(const qonnx::Trunc& op, Inference& node) {
  rounding_mode_named(op.rounding_mode);
  require(node.input_count() <= 6, Fault::operands, "it takes 5 or 6 operands, but has {}", node.input_count());
  expect_bit_width(node, 3, "in_bitwidth");
  expect_bit_width(node, node.input_count() - 1, "out_bitwidth");
  infer_with_parameters(node, {1, 2, node.input_count() == 6 ? 4UZ : 0});
}

void infer_multi_threshold(const qonnx::MultiThreshold& op, Inference& node) {
  infer_same_shape(node);
  const Dim rows = dims_of_rank(node, 1, 2, "thresholds").front();
  require(node.rank(0) > 0, Fault::shape, "X must have an axis of channels, but is {}", node.type(0));
  const std::size_t axis = op.channel_axis(node.rank(0));
  require(agree(rows, 1) || agree(rows, node.dims(0)[axis]), Fault::shape,
          "thresholds must have one row, or one for each index of axis {} of {}, but is {}", axis, node.type(0),
          node.type(1));
}

}  // namespace

std::size_t qonnx::MultiThreshold::channel_axis(std::size_t rank) const {
  if (data_layout.size() == rank && data_layout.contains('C')) return data_layout.find('C');
  const bool is_second = data_layout.empty() ? rank == 4 : data_layout.starts_with("NC") && rank > 1;
  return is_second ? 1 : rank - 1;
}

void add_qonnx_rules(RuleTable& table) {
  table.add<infer_quant, qonnx::Quant>();
  table.add<infer_bipolar_quant, qonnx::BipolarQuant>();
  table.add<infer_trunc, qonnx::Trunc>();
  table.add<infer_multi_threshold, qonnx::MultiThreshold>();
}

}  // namespace nir
