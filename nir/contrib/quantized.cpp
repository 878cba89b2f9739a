// What onnxruntime's quantizers write, beside the operators that have structs.
#include <array>
#include <string>

#include <nir/ops/binary.hpp>
#include <nir/ops/control.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "nir/contrib/use.hpp"
#include "nir/shapes/axes.hpp"

namespace nir::contrib {
namespace {

constexpr ElementType float32 = ElementType::float32;

// The standard's own, for types that the model's opset lacks.
template <class Struct>
Values quantizer(Use& use) {
  return {node(use.with_other_attributes(Struct::schema), {use[0], use[1], use[2]})};
}

Values qlinear_where(Use& use) {
  const auto requantized = [&](std::size_t x) {
    const Value one = unsqueezed(use[x], {0});
    return gather(node(op::microsoft::QLinearConcat{}, {use[7], use[8], one, use[x + 1], use[x + 2]}), 0);
  };
  return {where(use[0], requantized(1), requantized(4))};
}

// The integers in each byte, along the last axis. `shifts` has the lowest bit of each, in their order.
Value unpacked(Value bytes, const std::vector<std::uint8_t>& shifts) {
  const Value shifted =
      node(op::BitShift{.direction = op::ShiftDirection::right}, {unsqueezed(bytes, {-1}), Tensor::list(shifts)});
  return merged(node(op::BitwiseAnd{}, {shifted, (1 << (8 / shifts.size())) - 1}));
}

// Only the rows that are asked for are unpacked.
Values gather_block_quantized(Use& use) {
  require(use.type(0).shape.has_value(), Fault::unsupported, "the rank of its data must be known");
  const std::size_t rank = use.rank(0, 0);
  const auto axis = static_cast<std::int64_t>(resolve_axis(use.integer("gather_axis", 0), rank));
  const auto blocked = static_cast<std::int64_t>(resolve_axis(use.integer("quantize_axis", 1), rank));
  const std::int64_t block = use.count("block_size", 128);
  const std::int64_t bits = use.integer("bits", 4);
  const bool is_bytes = use.type(0).element == ElementType::uint8;
  require(bits == 4 || (is_bytes && (bits == 2 || bits == 8)), Fault::attribute, "bits cannot be {} for {}", bits,
          use.type(0));
  require(!is_bytes || (std::cmp_equal(blocked + 1, rank) && blocked != axis), Fault::attribute,
          "bytes must be quantized along their last axis, and gathered along another");
  std::vector<std::uint8_t> shifts;
  for (std::int64_t shift = 0; shift < (is_bytes ? 8 : bits); shift += bits) shifts.push_back(shift);
  const auto integers = [&](Value x) { return cast(shifts.size() > 1 ? unpacked(x, shifts) : x, float32); };

  Dims dims = *use.type(0).shape;
  dims[blocked] = ceil_div(dims[blocked] * std::ssize(shifts), block);
  const Value scales = use.shaped(2, dims);
  dims[blocked] = ceil_div(dims[blocked], std::ssize(shifts));
  const Value zero_points = use.shaped(3, dims);

  const Value codes = integers(gather(use[0], use[1], axis));
  const Value indices = converted(use[1], ElementType::int64);
  const Value rows = blocked == axis ? where(indices < 0, indices + extent(use[0], axis), indices) / block : indices;
  // Behind the gathered axis, this counts from the back, since the indices may have any rank.
  const std::int64_t place = blocked < axis ? blocked : blocked - static_cast<std::int64_t>(rank);
  const auto spread = [&](Value x) {
    return blocked == axis ? x : gather(x, iota(extent(codes, place)) / block, place);
  };
  const Argument zero = zero_points ? Argument(spread(integers(gather(zero_points, rows, axis))))
                                    : Argument(is_bytes ? 1 << (bits - 1) : 0);
  return {(codes - zero) * spread(widened(gather(scales, rows, axis)))};
}

// What the 16 codes of bitsandbytes stand for: FP4, or the quantiles of a normal distribution.
Tensor code_book(std::int64_t kind) {
  require(kind == 0 || kind == 1, Fault::attribute, "quant_type must be given as 0 or 1");
  if (kind == 1) {
    return Tensor::list<float>({-1, -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F,
                                0, 0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F,
                                1});
  }
  std::vector<float> values;
  for (const float largest : {12.0F, -12.0F}) {
    for (const float value : {0.0F, 0.0625F, 8.0F, 12.0F, 4.0F, 6.0F, 2.0F, 3.0F}) values.push_back(value / largest);
  }
  return Tensor::list(values);
}

Values matmul_bnb4(Use& use) {
  const std::int64_t depth = use.count("K");
  const std::int64_t columns = use.count("N");
  const std::int64_t block = use.count("block_size");
  require(use.integer("transB", 1) == 1, Fault::unsupported, "nir supports only transB = 1");
  use.take<std::int64_t>("training_mode");
  const Dim size = depth * columns;
  const Value codes = unpacked(reshape(use[1], {*ceil_div(size, 2).number()}), {4, 0});
  const Value levels = gather(code_book(use.integer("quant_type", -1)), cast(codes, ElementType::int32));
  const Value scales = expanded(reshape(use.real(2), {*ceil_div(size, block).number(), 1}), {1, block});
  const Value weights = sliced(levels, 0, 0, depth * columns) * sliced(merged(scales), 0, 0, depth * columns);
  return {matmul(use.real(0), transpose(reshape(weights, {columns, depth})))};
}

// One direction of DynamicQuantizeLSTM, which gives Y, Y_h and Y_c. The state is quantized anew at each step.
Values lstm_direction(const Use& use, std::int64_t index, std::int64_t hidden, bool is_reversed) {
  const auto own = [&](std::size_t operand) { return gather(use[operand], index); };
  const auto product = [&](Value x, std::size_t weights, std::size_t scale) {
    return node(op::microsoft::DynamicQuantizeMatMul{}, {x, own(weights), own(scale), own(scale + 1)});
  };
  const Value x = use.shaped(0, Dims(3));
  Value terms = product(x, 1, 8);
  if (use.has(3)) terms = terms + reduced_sum(reshape(own(3), {2, 4 * hidden}), 0);
  const auto state = [&](std::size_t operand) {
    return use.has(operand) ? reshaped(own(operand), {extent(x, 1), hidden}) : zeros(x, {extent(x, 1), hidden});
  };
  const BodyRecipe step = [&](Builder&, const Values& inputs) {
    const Value gates = with_last(inputs[2] + product(inputs[0], 2, 10), 1, {4, hidden});
    const auto gate = [&](int which) { return sigmoid(gather(gates, which, 1)); };
    const Value cell = (gate(2) * inputs[1]) + (gate(0) * tanh(gather(gates, 3, 1)));
    const Value output = gate(1) * tanh(cell);
    return Values{output, cell, output};
  };
  const Extents order{is_reversed ? 1 : 0};
  const Values last = x.builder->add_node(op::Scan{.scan_input_directions = order, .scan_output_directions = order},
                                          {state(5), state(6), terms}, {.outputs = 3, .bodies = {step}});
  return {unsqueezed(last[2], {1}), unsqueezed(last[0], {0}), unsqueezed(last[1], {0})};
}

Values dynamic_quantize_lstm(Use& use) {
  use.refuse(4);
  use.refuse(7);
  require(!use.flag("input_forget"), Fault::unsupported, "nir does not support input_forget here");
  const std::int64_t hidden = use.count("hidden_size");
  const std::string direction = use.take<std::string>("direction").value_or("forward");
  const bool is_both = direction == "bidirectional";
  require(is_both || direction == "forward" || direction == "reverse", Fault::attribute,
          "direction must be forward, reverse or bidirectional, but is {}", direction);
  use.shaped(1, {is_both ? 2 : 1, use.dim(0, 2), 4 * hidden});
  use.shaped(2, {is_both ? 2 : 1, hidden, 4 * hidden});
  Values first = lstm_direction(use, 0, hidden, direction == "reverse");
  if (!is_both) return first;
  const Values second = lstm_direction(use, 1, hidden, true);
  return {concat({first[0], second[0]}, 1), concat({first[1], second[1]}), concat({first[2], second[2]})};
}

constexpr std::array quantized_table{
    microsoft("QuantizeLinear", "x:T y_scale:T y_zero_point?:Q -> y:Q",
              "T=float32|float16 Q=byte|int16|uint16|int4|uint4", quantizer<op::QuantizeLinear>),
    microsoft("DequantizeLinear", "x:Q x_scale:T x_zero_point?:Q -> y:T",
              "T=float32|float16 Q=byte|int16|uint16|int32|int4|uint4", quantizer<op::DequantizeLinear>),
    microsoft(
        "QLinearWhere",
        "condition:bool X:T x_scale:F x_zero_point:T Y:T y_scale:F y_zero_point:T z_scale:F z_zero_point:T -> Z:T",
        "T=byte F=float32", qlinear_where),
    microsoft("GatherBlockQuantized", "data:Q indices:index scales:T zero_points?:Q -> output:T",
              "Q=int4|uint4|uint8 T=float32|float16|bfloat16", gather_block_quantized),
    microsoft("MatMulBnb4", "A:T B:uint8 absmax:T -> Y:T", "T=float32|float16|bfloat16", matmul_bnb4),
    microsoft("DynamicQuantizeLSTM",
              "X:T W:Q R:Q B?:T sequence_lens?:int32 initial_h?:T initial_c?:T P?:T W_scale:T W_zero_point:Q "
              "R_scale:T R_zero_point:Q -> Y?:T Y_h?:T Y_c?:T",
              "T=float32 Q=byte", dynamic_quantize_lstm),
};

}  // namespace

std::span<const Function> quantized_functions() { return quantized_table; }

}  // namespace nir::contrib
