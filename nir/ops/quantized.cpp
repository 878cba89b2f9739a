#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/products.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

namespace microsoft = op::microsoft;
using Positions = std::initializer_list<std::size_t>;

constexpr std::string_view parameter = "a scale or zero point";

bool may_be_single(const Inference& node, std::size_t input) {
  return !node.has(input) || !certainly_different(node.type(input).size(), 1);
}

void expect_per_tensor(const Inference& node, Positions parameters) {
  for (const std::size_t input : parameters) expect_one_element(node, input, parameter);
}

void expect_per_tensor_or_list(const Inference& node, Positions parameters, const Dim& length) {
  for (const std::size_t input : parameters) {
    if (!may_be_single(node, input)) expect_dims(node, input, {length}, parameter);
  }
}

// Parameters of a matrix operand may vary along every axis but the one that the product sums over.
void expect_per_line(const Inference& node, Positions parameters, std::size_t matrix, bool is_left) {
  for (const std::size_t input : parameters) {
    if (may_be_single(node, input) || !node.shape(matrix)) continue;
    Dims lines = node.dims(matrix);
    if (lines.size() < 2) {
      expect_one_element(node, input, parameter);
    } else if (node.rank(input) == 1) {
      expect_dims(node, input, {lines[lines.size() - (is_left ? 2 : 1)]}, parameter);
    } else {
      lines[lines.size() - (is_left ? 1 : 2)] = 1;
      require(may_broadcast_to(node.dims(input), lines), Fault::shape, "{} of {} must broadcast to {}, but is {}",
              parameter, node.type(matrix), to_string(lines), node.type(input));
    }
  }
}

// For the operands x, scale and zero point.
void infer_granularity(Inference& node, std::int64_t named_axis, std::int64_t block_size) {
  infer_same_shape(node);
  require(block_size >= 0, Fault::attribute, "block_size must not be negative, but is {}", block_size);
  if (may_be_single(node, 1)) {
    if (certainly_equal(node.type(1).size(), 1)) expect_one_element(node, 2, "the zero point");
    return;
  }
  expect_dims(node, 2, node.dims(1), "the zero point");
  Dims dims = node.dims(0);
  const std::size_t axis = resolve_axis(named_axis, dims.size());
  if (block_size == 0) {
    require(node.rank(1) == 1 && !certainly_different(node.dims(1)[0], dims[axis]), Fault::shape,
            "the scale must have one element or {}, as axis {} of {} has, but is {}", dims[axis], named_axis,
            node.type(0), node.type(1));
  } else {
    dims[axis] = ceil_div(dims[axis], block_size);
    expect_dims(node, 1, dims, "the scale of blocks");
  }
}

bool is_arithmetic_float(ElementType type) { return is_float(type) && bit_width(type) >= 16; }

void infer_quantize_linear(const op::QuantizeLinear& op, Inference& node) {
  ElementType type = op.output_dtype == ElementType::unknown ? ElementType::uint8 : op.output_dtype;
  if (node.has(2)) {
    require(op.output_dtype == ElementType::unknown || op.output_dtype == node.element(2), Fault::type,
            "output_dtype is {}, but the zero point is {}", op.output_dtype, node.type(2));
    type = node.element(2);
  }
  require(is_integer(type) ? bit_width(type) <= 16
                           : is_float(type) && bit_width(type) <= 8 && type != ElementType::float8e8m0,
          Fault::attribute, "output_dtype must be a quantized type, but is {}", type);
  require(op.precision == ElementType::unknown || is_arithmetic_float(op.precision), Fault::attribute,
          "precision must be a float of 16 bits or more, but is {}", op.precision);
  node.set_element(0, type);
  infer_granularity(node, op.axis, op.block_size);
}

void infer_dequantize_linear(const op::DequantizeLinear& op, Inference& node) {
  const ElementType type = op.output_dtype == ElementType::unknown ? node.element(1) : op.output_dtype;
  require(is_arithmetic_float(type) && type != ElementType::float64, Fault::type,
          "the result must be float32, float16 or bfloat16, but would be {}", type);
  node.set_element(0, type);
  infer_granularity(node, op.axis, op.block_size);
}

void infer_dynamic_quantize_linear(Inference& node) {
  infer_same_shape(node);
  node.set_shape(1, Dims{});
  node.set_shape(2, Dims{});
}

// A product of the first operand and the operand `b`, each with its scales and zero points.
void infer_quantized_matmul(Inference& node, Positions of_a, std::size_t b, Positions of_b) {
  set_matmul_result(node, node.type(0), node.type(b));
  expect_per_line(node, of_a, 0, true);
  expect_per_line(node, of_b, b, false);
}

void infer_matmul_integer(Inference& node) { infer_quantized_matmul(node, {2}, 1, {3}); }

void infer_qlinear_matmul(Inference& node) {
  infer_quantized_matmul(node, {1, 2}, 3, {4, 5});
  expect_per_tensor(node, {6, 7});
}

void expect_column_bias(const Inference& node, std::size_t bias) {
  expect_dims(node, bias, {node.rank(1) > 1 ? node.dims(1).back() : 1}, "the bias");
}

void infer_matmul_integer_to_float(Inference& node) {
  infer_quantized_matmul(node, {2, 4}, 1, {3, 5});
  expect_column_bias(node, 6);
}

void infer_dynamic_quantize_matmul(Inference& node) {
  infer_quantized_matmul(node, {}, 1, {2, 3});
  expect_column_bias(node, 4);
}

void infer_qgemm(const microsoft::QGemm& op, Inference& node) {
  require(node.has(7) == node.has(8), Fault::operands, "y_scale and y_zero_point must be given together");
  node.set_element(0, node.has(8) ? node.element(8) : ElementType::float32);
  expect_per_tensor(node, {1, 2, 7, 8});
  set_gemm_result(node, 3, 6, op.trans_a, op.trans_b);
  expect_per_tensor_or_list(node, {4, 5}, node.dims(3)[op.trans_b ? 0 : 1]);
}

void infer_conv_integer(const op::ConvInteger& op, Inference& node) {
  set_convolution_result(node, window_attributes(op), op.group, 1);
  expect_per_tensor(node, {2});
  expect_per_tensor_or_list(node, {3}, node.dims(1)[0]);
}

void infer_qlinear_conv(const op::QLinearConv& op, Inference& node) {
  set_convolution_result(node, window_attributes(op), op.group, 3);
  expect_per_tensor(node, {1, 2, 6, 7});
  expect_per_tensor_or_list(node, {4, 5}, node.dims(3)[0]);
  expect_dims(node, 8, {node.dims(3)[0]}, "the bias");
}

void infer_qlinear_unary(Inference& node) {
  expect_per_tensor(node, {1, 2, 3, 4});
  infer_same_shape(node);
}

void infer_qlinear_binary(Inference& node) {
  expect_per_tensor(node, {1, 2, 4, 5, 6, 7});
  const Shape result = broadcast(node.dims(0), node.dims(3));
  require(result.has_value(), Fault::shape, "shapes do not broadcast: {} and {}", node.type(0), node.type(3));
  node.set_shape(0, result);
}

void infer_qlinear_softmax(const microsoft::QLinearSoftmax& op, Inference& node) {
  infer_qlinear_unary(node);
  resolve_axis(op.axis, node.rank(0));
}

// It is made only from a node that its own rule has accepted.
void infer_wrapping_softmax(Inference& node) { node.set_type(0, node.type(0)); }

void infer_qlinear_concat(const microsoft::QLinearConcat& op, Inference& node) {
  require(node.input_count() % 3 == 2, Fault::operands,
          "each tensor comes with a scale and a zero point, but {} operands follow the result's",
          node.input_count() - 2);
  expect_per_tensor(node, {0, 1});
  Dims result(node.rank(2));
  const std::size_t axis = resolve_axis(op.axis, result.size());
  Dim length = 0;
  for (std::size_t input = 2; input < node.input_count(); input += 3) {
    require(node.element(input) == node.element(1) && node.element(input + 1) == ElementType::float32 &&
                node.element(input + 2) == node.element(1),
            Fault::type,
            "a tensor, its scale and its zero point must be {0}, float32 and {0}, but are {1}, {2} and {3}",
            node.element(1), node.element(input), node.element(input + 1), node.element(input + 2));
    expect_per_tensor(node, {input + 1, input + 2});
    result[axis] = Dim();
    expect_dims(node, input, result, "each tensor");
    const Dims dims = dims_of_rank(node, input, result.size(), "each tensor");
    for (std::size_t i = 0; i < dims.size(); ++i) result[i] = agree(result[i], dims[i]).value_or(Dim());
    length = length + dims[axis];
  }
  result[axis] = length;
  node.set_shape(0, result);
}

template <class Struct>
void infer_qlinear_pool(const Struct& op, Inference& node) {
  expect_per_tensor(node, {1, 2, 3, 4});
  Dims dims = image_dims(node);
  if (op.channels_last) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  if constexpr (requires { op.kernel_shape; }) {
    require(dims.size() <= 5, Fault::shape, "at most 3 spatial dimensions are allowed, but the input is {}",
            node.type(0));
    dims = pooled(dims, window_attributes(op));
  } else {
    std::fill(dims.begin() + 2, dims.end(), 1);
  }
  if (op.channels_last) std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
  node.set_shape(0, dims);
}

}  // namespace

void add_quantized_rules(RuleTable& table) {
  table.add<infer_quantize_linear, op::QuantizeLinear>();
  table.add<infer_dequantize_linear, op::DequantizeLinear>();
  table.add<infer_dynamic_quantize_linear, op::DynamicQuantizeLinear>();
  table.add<infer_matmul_integer, op::MatMulInteger>();
  table.add<infer_qlinear_matmul, op::QLinearMatMul>();
  table.add<infer_conv_integer, op::ConvInteger>();
  table.add<infer_qlinear_conv, op::QLinearConv>();

  table.add<infer_qgemm, microsoft::QGemm>();
  table.add<infer_matmul_integer_to_float, microsoft::MatMulIntegerToFloat>();
  table.add<infer_dynamic_quantize_matmul, microsoft::DynamicQuantizeMatMul>();
  table.add<infer_qlinear_binary, microsoft::QLinearAdd, microsoft::QLinearMul>();
  table.add<infer_qlinear_unary, microsoft::QLinearSigmoid, microsoft::QLinearLeakyRelu>();
  table.add<infer_qlinear_softmax, microsoft::QLinearSoftmax>();
  table.add<infer_wrapping_softmax, microsoft::WrappingSoftmax>();
  table.add<infer_qlinear_concat, microsoft::QLinearConcat>();
  table.add<infer_qlinear_pool<microsoft::QLinearAveragePool>, microsoft::QLinearAveragePool>();
  table.add<infer_qlinear_pool<microsoft::QLinearGlobalAveragePool>, microsoft::QLinearGlobalAveragePool>();
}

}  // namespace nir
