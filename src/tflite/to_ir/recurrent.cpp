// Operators with state. Their last results are the new values of the operands that TFLite's kernels overwrite.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/tflite/fractions.hpp"
#include "src/tflite/quantization.hpp"
#include "src/tflite/short_curves.hpp"
#include "src/tflite/to_ir.hpp"

namespace nir::tflite::to_ir {
namespace {

using dialect::dims_of;
using dialect::element_of;
using dialect::known_size;

// Bounds go through steps that are spelled out, but not through a Scan.
constexpr std::int64_t most_unrolled_steps = 32;

void expect_operand(const Use& use, std::size_t operand, ElementType element, const Dims& dims) {
  if (!use.has(operand)) return;
  const Type found = use[operand].type();
  require(found.element == element, Fault::unsupported,
          "beside its other operands, nir takes {} for operand {}, not {}", element, operand, found.element);
  const Type wanted = Type::tensor(element, dims);
  require(!contradicts(found, wanted), Fault::shape, "operand {} must be {}, but is {}", operand, wanted, found);
  if (holds_codes(use[operand])) {
    require(scale_of(use, operand).zero_point == 0, Fault::value,
            "operand {} must have the zero point 0, since TFLite's kernel ignores any other", operand);
  }
}

// Rows of floats times a matrix [out, in], which may be int8.
Value real_product(const Use& use, Value rows, std::size_t weights) {
  if (holds_codes(use[weights])) rows = rounded_on_the_fly(rows, {-1}, use.options.flag("asymmetric_quantize_inputs"));
  return matmul(rows, nir::transpose(real_value(use, weights)));
}

Value code_product(const Use& use, Value rows, std::int64_t zero_point, std::size_t weights) {
  return node(op::MatMulInteger{},
              {rows, nir::transpose(use[weights]), Tensor::scalar(zero_point).as(ElementType::int8)});
}

Value under_activation(const Use& use, Value x) {
  return fused_activation(use) == "TANH" ? tanh(x) : activated(use, x);
}

Value sums_along_last(Value x) { return node(op::ReduceSum{.keepdims = false}, {x, Tensor::list(Extents{-1})}); }

Value within_size(Value x, double limit) { return limit > 0 ? node(op::Clip{}, {x, -limit, limit}) : x; }

Value within_int16(Value x) { return node(op::Clip{}, {x, -32'768, 32'767}); }

class Lstm {
 public:
  explicit Lstm(const Use& use)
      : use_(use),
        cells_(known_size(dims_of(use[input_weights + output_gate], 2)[0])),
        features_(known_size(dims_of(use[input_weights + output_gate], 2)[1])),
        outputs_(known_size(dims_of(use[hidden_weights + output_gate], 2)[1])),
        is_coupled_(!use.has(input_weights + input_gate)) {
    require(cells_ > 0 && features_ > 0 && outputs_ > 0, Fault::shape, "its weights are empty");
    batch_ = known_size(use[hidden_state].type().size()) / outputs_;
    check_weights();
    if (holds_codes(use[0])) check_codes();
  }

  // The hidden values and the cells, as matrices.
  Values first_state() const {
    return {dialect::reshaped(use_[hidden_state], {batch_, outputs_}),
            dialect::reshaped(use_[cell_state], {batch_, cells_})};
  }

  Values step(Value input, const Values& state) const {
    const Value x = dialect::reshaped(input, {batch_, features_});
    return holds_codes(x) ? step_on_codes(x, state[0], state[1]) : step_on_floats(x, state[0], state[1]);
  }

  Values results(Value output, const Values& state) const {
    return {output, dialect::reshaped(state[0], dims_of(use_[hidden_state])),
            dialect::reshaped(state[1], dims_of(use_[cell_state]))};
  }

 private:
  // Of the operands. The weights, the biases and the norms are one for each gate.
  static constexpr std::size_t input_weights = 1, hidden_weights = 5, biases = 12, projection = 16,
                               projection_bias = 17, hidden_state = 18, cell_state = 19, norms = 20;
  static constexpr std::size_t input_gate = 0, forget_gate = 1, cell_gate = 2, output_gate = 3;

  // The cell gate has none.
  static std::size_t peephole_of(std::size_t gate) { return gate == output_gate ? 11 : 9 + gate; }
  bool has_peephole(std::size_t gate) const { return gate != cell_gate && use_.has(peephole_of(gate)); }

  void check_weights() const {
    using enum ElementType;
    const bool on_codes = holds_codes(use_[0]);
    const ElementType weight = on_codes ? int8 : element_of(use_[input_weights + output_gate]);
    const ElementType bias = on_codes ? int32 : float32;
    for (const std::size_t gate : {input_gate, forget_gate, cell_gate, output_gate}) {
      const bool is_used = gate != input_gate || !is_coupled_;
      require(use_.has(hidden_weights + gate) == is_used && use_.has(biases + gate) == is_used &&
                  use_.has(norms + gate) == (is_used && use_.has(norms + forget_gate)) &&
                  (!is_used || gate == cell_gate || has_peephole(gate) == has_peephole(forget_gate)),
              Fault::operands, "its gates must have the same kinds of weights");
      expect_operand(use_, input_weights + gate, weight, {cells_, features_});
      expect_operand(use_, hidden_weights + gate, weight, {cells_, outputs_});
      expect_operand(use_, biases + gate, bias, {cells_});
      expect_operand(use_, norms + gate, float32, {cells_});
      if (has_peephole(gate)) expect_operand(use_, peephole_of(gate), on_codes ? int16 : weight, {cells_});
    }
    require(use_.has(projection) || (!use_.has(projection_bias) && cells_ == outputs_), Fault::operands,
            "its projection is missing");
    expect_operand(use_, projection, weight, {outputs_, cells_});
    expect_operand(use_, projection_bias, bias, {outputs_});
    expect_operand(use_, cell_state, on_codes ? int16 : float32, dims_of(use_[cell_state]));
  }

  void check_codes() const {
    require(use_.options.has("hidden_scale") && !use_.has(norms + forget_gate), Fault::unsupported,
            "on codes, nir takes only an LSTM with five intermediate tensors and no layer normalization");
    require(!has_peephole(forget_gate) || cells_ == outputs_, Fault::unsupported,
            "on codes, TFLite's kernel misplaces the peepholes if a projection changes the width");
    require(std::in_range<std::int8_t>(use_.options.integer("hidden_zero_point")), Fault::value,
            "int8 cannot hold the zero point of its hidden values");
    require(fused_activation(use_) == "TANH", Fault::unsupported,
            "on codes, TFLite's kernel takes no activation but TANH");
    require(is_near_power_of_two(scale_of(use_, cell_state).scale) && cell_bits() >= 9 && cell_bits() <= 15,
            Fault::value, "the scale of its cells must be a power of two from 2^-15 to 2^-9");
  }

  // After the point.
  int cell_bits() const { return static_cast<int>(-std::lround(std::log2(scale_of(use_, cell_state).scale))); }

  static Value standardized(Value x) {
    const Tensor last = Tensor::list(Extents{-1});
    const Value deviations = x - node(op::ReduceMean{}, {x, last});
    return deviations / sqrt(node(op::ReduceMean{}, {deviations * deviations, last}) + 1e-8);
  }

  Values step_on_floats(Value x, Value hidden, Value cell) const {
    const auto sums = [&](std::size_t gate) {
      const Value from_input = real_product(use_, x, input_weights + gate);
      Value all = from_input + real_product(use_, hidden, hidden_weights + gate);
      if (has_peephole(gate)) all = all + (cell * real_value(use_, peephole_of(gate)));
      if (use_.has(norms + gate)) all = standardized(all) * use_[norms + gate];
      return all + use_[biases + gate];
    };
    const Value forget = sigmoid(sums(forget_gate));
    const Value admit = is_coupled_ ? 1 - forget : sigmoid(sums(input_gate));
    const Value added = admit * under_activation(use_, sums(cell_gate));
    cell = within_size((forget * cell) + added, use_.options.real("cell_clip"));
    const Value shown = sigmoid(sums(output_gate));
    Value output = shown * under_activation(use_, cell);
    if (!use_.has(projection)) return {output, cell};
    output = real_product(use_, output, projection);
    if (use_.has(projection_bias)) output = output + use_[projection_bias];
    return {within_size(output, use_.options.real("proj_clip")), cell};
  }

  // In Q3.12, as int32. Each term is rounded and saturated on its own.
  Value code_sums(std::size_t gate, Value x, Value hidden, Value cell) const {
    const auto factor = [&](std::size_t weights, float scale) { return scale_of(use_, weights).scale * scale * 4096; };
    const CodeScale input = scale_of(use_, 0);
    const CodeScale state = scale_of(use_, hidden_state);
    const Value from_input = code_product(use_, x, input.zero_point, input_weights + gate) + use_[biases + gate];
    Value all = within_int16(rescaled(from_input, factor(input_weights + gate, input.scale)));
    const Value from_state = code_product(use_, hidden, state.zero_point, hidden_weights + gate);
    all = within_int16(all + rescaled(from_state, factor(hidden_weights + gate, state.scale)));
    if (!has_peephole(gate)) return all;
    const Value from_cell = cell * nir::cast(use_[peephole_of(gate)], ElementType::int32);
    return within_int16(all + rescaled(from_cell, factor(peephole_of(gate), std::ldexp(1.0F, -cell_bits()))));
  }

  // The option as a whole number of steps, or 0 for none.
  double code_limit(std::string_view option, float scale, float most) const {
    const float limit = use_.options.real(option);
    return limit > 0 ? std::trunc(std::min(limit / scale, most)) : 0;
  }

  Values step_on_codes(Value x, Value hidden, Value cell) const {
    cell = nir::cast(cell, ElementType::int32);
    const auto opening = [&](std::size_t gate) {
      return in_short_table(gate_logistic(), code_sums(gate, x, hidden, cell));
    };
    const Value forget = opening(forget_gate);
    const Value admit = is_coupled_ ? 32'767 - forget : opening(input_gate);
    const Value offered = in_short_table(gate_tanh(3), code_sums(cell_gate, x, hidden, cell));
    const Value kept = shifted_right(forget * cell, 15);
    cell = within_size(within_int16(kept + shifted_right(admit * offered, 30 - cell_bits())),
                       code_limit("cell_clip", scale_of(use_, cell_state).scale, 32'767));

    const Value shown = opening(output_gate);
    const float scale = use_.options.real("hidden_scale");
    const std::int64_t zero_point = use_.options.integer("hidden_zero_point");
    Value output = rescaled(shown * in_short_table(gate_tanh(15 - cell_bits()), cell), {Multiplier(0x1p-30F / scale)},
                            Tensor::scalar(zero_point).as(ElementType::int8));
    if (use_.has(projection)) {
      Value sums = code_product(use_, output, zero_point, projection);
      if (use_.has(projection_bias)) sums = sums + use_[projection_bias];
      const CodeScale state = scale_of(use_, hidden_state);
      output = rescaled(sums, {Multiplier(scale_of(use_, projection).scale * scale / state.scale)},
                        Tensor::scalar(state.zero_point).as(ElementType::int8));
      const double limit = code_limit("proj_clip", result_scale(use_).scale, 127);
      if (limit > 0) output = clipped_codes(output, {-limit, limit});
    }
    return {output, nir::cast(cell, ElementType::int16)};
  }

  const Use& use_;
  std::int64_t cells_;
  std::int64_t features_;
  std::int64_t outputs_;
  std::int64_t batch_ = 0;
  bool is_coupled_;  // The input gate is what the forget gate leaves.
};

}  // namespace

Values lstm(const Use& use) {
  dims_of(use[0], 2);
  const Lstm layer(use);
  const Values state = layer.step(use[0], layer.first_state());
  return layer.results(state[0], state);
}

Values lstm_over_time(const Use& use) {
  require(!use.options.flag("diagonal_recurrent_tensors"), Fault::unsupported, "nir cannot read diagonal weights");
  const std::int64_t axis = use.options.flag("time_major") ? 0 : 1;
  const std::int64_t steps = dims_of(use[0], 3)[axis].number().value_or(0);
  const Lstm layer(use);
  Values state = layer.first_state();
  if (steps > 0 && steps <= (holds_codes(use[0]) ? 1 : most_unrolled_steps)) {
    std::vector<Argument> outputs;
    for (std::int64_t step = 0; step < steps; ++step) {
      state = layer.step(nir::gather(use[0], step, axis), state);
      outputs.emplace_back(dialect::unsqueezed(state[0], {axis}));
    }
    return layer.results(concat(outputs, axis), state);
  }
  const BodyRecipe body = [&](Builder& /*scope*/, const Values& inputs) {
    const Values next = layer.step(inputs[2], inputs);
    return Values{next[0], next[1], next[0]};
  };
  // onnxruntime stacks only along the first axis.
  const auto time_first = [&](Value x) { return axis == 0 ? x : nir::transpose(x, {1, 0, 2}); };
  state =
      use[0].builder->add_node(op::Scan{}, {state[0], state[1], time_first(use[0])}, {.outputs = 3, .bodies = {body}});
  return layer.results(time_first(state[2]), state);
}

// Each filter remembers its last features, and weighs them over time. `rank` filters add up to a unit.
Values svdf(const Use& use) {
  using enum ElementType;
  const bool on_codes = holds_codes(use[0]);
  const std::int64_t filters = known_size(dims_of(use[2], 2)[0]);
  const std::int64_t memory = known_size(dims_of(use[2], 2)[1]);
  const std::int64_t batch = known_size(dims_of(use[4], 2)[0]);
  const std::int64_t features = known_size(dims_of(use[0], 2)[1]);
  const std::int64_t rank = use.options.integer("rank");
  require(rank > 0 && memory > 0 && filters % rank == 0, Fault::attribute,
          "{} filters with a memory of {} cannot have the rank {}", filters, memory, rank);
  const ElementType weight = on_codes ? int8 : element_of(use[1]);
  expect_operand(use, 1, weight, {filters, features});
  expect_operand(use, 2, on_codes ? int16 : weight, {filters, memory});
  expect_operand(use, 3, on_codes ? int32 : float32, {filters / rank});
  expect_operand(use, 4, on_codes ? int16 : float32, {batch, Dim(filters) * memory});
  require(!on_codes || fused_activation(use) == "RELU", Fault::unsupported,
          "on codes, TFLite's kernel takes no activation but RELU");

  const auto scale = [&](std::size_t operand) { return scale_of(use, operand).scale; };
  const Value x = dialect::reshaped(use[0], {batch, features});
  const Value newest = on_codes
                           ? rescaled(code_product(use, x, scale_of(use, 0).zero_point, 1),
                                      {Multiplier(scale(0) * scale(1) / scale(4))}, Tensor::scalar<std::int16_t>(0))
                           : real_product(use, x, 1);
  const Value older = dialect::sliced(dialect::reshaped(use[4], {batch, filters, memory}), {0, 0, 1}, {-1, -1, -1});
  const Value remembered = concat({older, dialect::unsqueezed(newest, {2})}, 2);
  const Value wide = on_codes ? nir::cast(remembered, int32) : remembered;
  const Value terms = wide * (on_codes ? nir::cast(use[2], int32) : real_value(use, 2));
  Value sums = sums_along_last(dialect::reshaped(terms, {batch, filters / rank, rank * memory}));
  if (use.has(3)) sums = sums + use[3];
  // The kernel leaves RELU to the range of the codes.
  const Value output =
      on_codes ? rescaled(sums, {Multiplier(scale(4) * scale(2) / result_scale(use).scale)}, result_zero_point(use))
               : under_activation(use, sums);
  return {output, dialect::reshaped(remembered, dims_of(use[4]))};
}

}  // namespace nir::tflite::to_ir
