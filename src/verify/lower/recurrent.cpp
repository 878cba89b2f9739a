// Recurrent layers, unrolled over a sequence of fixed length.
#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include <nir/ops/recurrent.hpp>

#include "src/verify/lower/arithmetic.hpp"

namespace nir::lowering {
namespace {

using op::ActivationFunction;

/// The positions of the operands.
enum Operand : std::uint8_t { sequence, weights, recurrences, biases, lengths, first_hidden, first_cell, peepholes };

std::optional<Curve> curve_named(ActivationFunction function) {
  constexpr auto curves = std::to_array<std::pair<ActivationFunction, std::string_view>>({
      {ActivationFunction::relu, "relu"},
      {ActivationFunction::tanh, "tanh"},
      {ActivationFunction::sigmoid, "sigmoid"},
      {ActivationFunction::softsign, "softsign"},
      {ActivationFunction::softplus, "softplus"},
  });
  for (const auto& [known, name] : curves) {
    if (known == function) return Curve(name);
  }
  return {};
}

template <class Op>
std::string objection_to_layer(const Graph& graph, const Node& node) {
  const Op& op = *node.op.as<Op>();
  if (!std::ranges::all_of(op.activations, [](auto function) { return curve_named(function).has_value(); })) {
    return "one of its activations takes parameters";
  }
  if (op.clip) return "it clips its gates";
  if (node.inputs.size() <= lengths || !node.inputs[lengths]) return {};
  const std::optional<Tensor>& given = graph[node.inputs[lengths]].constant;
  const std::optional<Extents> extents = graph.type(node.inputs[sequence]).extents();
  const auto is_full = [&](std::int64_t length) { return !extents || length == (*extents)[op.layout ? 1 : 0]; };
  return given && std::ranges::all_of(given->to_integers(), is_full) ? "" : "its sequences are not all of full length";
}

/// One direction's pass. A state is `[batch, hidden]`.
class Pass {
 public:
  Pass(const Step& step, bool batch_first, std::size_t direction, std::vector<Curve> curves)
      : assembler_(step.assembler()),
        batch_(step.extents(sequence)[batch_first ? 0 : 1]),
        size_(step.extents(recurrences)[2]),
        curves_(std::move(curves)) {
    const auto directions = static_cast<std::size_t>(step.extents(weights)[0]);
    for (const Operand operand : {weights, recurrences, biases, peepholes}) {
      if (!step.has(operand)) continue;
      const Elements all = step.elements(operand);
      const std::size_t share = all.size() / directions;
      operands_[operand].assign_range(std::span(all).subspan(direction * share, share));
    }
    for (const auto& [operand, state] : {std::pair(first_hidden, &hidden), std::pair(first_cell, &cell)}) {
      *state = step.has(operand) ? slice(step.elements(operand), batch_first, directions, direction)
                                 : Elements(batch_ * size_);
    }
  }

  /// One of the `count` matrices with a row for each member of the batch.
  Elements slice(std::span<const Element> all, bool batch_first, std::size_t count, std::size_t index) const {
    const std::size_t width = all.size() / count / batch_;
    Elements result;
    for (std::size_t item = 0; item < batch_; ++item) {
      result.append_range(all.subspan((batch_first ? (item * count) + index : (index * batch_) + item) * width, width));
    }
    return result;
  }

  void advance(const op::RNN& /*op*/, const Elements& x) { hidden = activate(gate(0, x, hidden), 0); }

  void advance(const op::GRU& op, const Elements& x) {
    const Elements update = activate(gate(0, x, hidden), 0);
    const Elements reset = activate(gate(1, x, hidden), 0);
    const auto reset_afterwards = [&] {
      Sums recurred(assembler_, hidden.size());
      project(recurred, recurrences, 2, hidden);
      const Elements kept = multiply(assembler_, reset, std::move(recurred).finish());
      Sums sums(assembler_, hidden.size());
      project(sums, weights, 2, x);
      sums.add_each(kept);
      return sums;
    };
    const Elements candidate =
        activate(op.linear_before_reset ? reset_afterwards() : gate(2, x, multiply(assembler_, reset, hidden)), 1);
    hidden = select(assembler_, update, hidden, candidate);
  }

  void advance(const op::LSTM& op, const Elements& x) {
    const Elements input = activate(peeping_gate(0, x), 0);
    const Elements candidate = activate(gate(3, x, hidden), 1);
    if (op.input_forget) {
      cell = select(assembler_, input, candidate, cell);
    } else {
      const Elements kept = multiply(assembler_, activate(peeping_gate(2, x), 0), cell);
      cell = combine(assembler_, {{kept}, {multiply(assembler_, input, candidate)}});
    }
    const Elements output = activate(peeping_gate(1, x), 0);
    hidden = multiply(assembler_, output, assembler_.activate(cell, curves_[2]));
  }

  Elements hidden;
  Elements cell;

 private:
  /// Adds one gate's share of W or R times the values, and of that matrix's bias.
  void project(Sums& sums, Operand matrix, std::size_t gate, const Elements& values) const {
    const std::size_t depth = values.size() / batch_;
    const Elements& bias = operands_[biases];
    for (std::size_t row = 0; row < batch_ * size_; ++row) {
      const std::size_t unit = (gate * size_) + (row % size_);
      for (std::size_t k = 0; k < depth; ++k) {
        sums.add_product(row, values[(row / size_ * depth) + k], operands_[matrix][(unit * depth) + k]);
      }
      if (!bias.empty()) sums.add(row, bias[unit + (matrix == recurrences ? bias.size() / 2 : 0)]);
    }
  }

  Sums gate(std::size_t index, const Elements& x, const Elements& state) const {
    Sums sums(assembler_, batch_ * size_);
    project(sums, weights, index, x);
    project(sums, recurrences, index, state);
    return sums;
  }

  Sums peeping_gate(std::size_t index, const Elements& x) const {
    Sums sums = gate(index, x, hidden);
    for (std::size_t row = 0; row < cell.size() && !operands_[peepholes].empty(); ++row) {
      sums.add_product(row, cell[row], operands_[peepholes][(index * size_) + (row % size_)]);
    }
    return sums;
  }

  Elements activate(Sums sums, std::size_t function) const {
    return assembler_.activate(std::move(sums).finish(), curves_[function]);
  }

  Assembler& assembler_;
  std::size_t batch_;
  std::size_t size_;
  std::vector<Curve> curves_;
  std::array<Elements, peepholes + 1> operands_;
};

/// Joins states into one tensor, with the batch as its first axis or as its last but one.
Elements stack(const Groups& states, bool batch_first, std::size_t batch) {
  if (!batch_first) return joined(states);
  Elements result;
  for (std::size_t item = 0; item < batch; ++item) {
    for (const Elements& state : states) {
      result.append_range(std::span(state).subspan(item * (state.size() / batch), state.size() / batch));
    }
  }
  return result;
}

std::vector<Curve> usual_curves(const op::RNN& /*op*/) { return {Curve("tanh")}; }
std::vector<Curve> usual_curves(const op::GRU& /*op*/) { return {Curve("sigmoid"), Curve("tanh")}; }
std::vector<Curve> usual_curves(const op::LSTM& /*op*/) { return {Curve("sigmoid"), Curve("tanh"), Curve("tanh")}; }

template <class Op>
std::vector<Elements> lower_layer(const Step& step) {
  const Op& op = step.op<Op>();
  const auto steps = static_cast<std::size_t>(step.extents(sequence)[op.layout ? 1 : 0]);
  const auto batch = static_cast<std::size_t>(step.extents(sequence)[op.layout ? 0 : 1]);
  const auto directions = static_cast<std::size_t>(step.extents(weights)[0]);
  if (steps == 0 || batch == 0) throw Error(Failure::unsupported, "not-verifiable", "its sequences are empty");
  const Elements x = step.elements(sequence);
  Groups all(steps * directions);
  Groups last_hidden;
  Groups last_cell;
  for (std::size_t direction = 0; direction < directions; ++direction) {
    std::vector<Curve> curves = usual_curves(op);
    for (std::size_t i = 0; i < curves.size() && (direction * curves.size()) + i < op.activations.size(); ++i) {
      curves[i] = *curve_named(op.activations[(direction * curves.size()) + i]);
    }
    Pass pass(step, op.layout, direction, std::move(curves));
    for (std::size_t taken = 0; taken < steps; ++taken) {
      const std::size_t time =
          op.direction == op::RecurrentDirection::reverse || direction == 1 ? steps - 1 - taken : taken;
      pass.advance(op, pass.slice(x, op.layout, steps, time));
      all[(time * directions) + direction] = pass.hidden;
    }
    last_hidden.push_back(pass.hidden);
    last_cell.push_back(pass.cell);
  }
  return {stack(all, op.layout, batch), stack(last_hidden, op.layout, batch), stack(last_cell, op.layout, batch)};
}

constexpr auto recurrent_table = std::to_array<Rule>({
    {.schema = &op::RNN::schema, .objection = objection_to_layer<op::RNN>, .lower_all = lower_layer<op::RNN>},
    {.schema = &op::GRU::schema, .objection = objection_to_layer<op::GRU>, .lower_all = lower_layer<op::GRU>},
    {.schema = &op::LSTM::schema, .objection = objection_to_layer<op::LSTM>, .lower_all = lower_layer<op::LSTM>},
});

}  // namespace

std::span<const Rule> recurrent_rules() { return recurrent_table; }

}  // namespace nir::lowering
