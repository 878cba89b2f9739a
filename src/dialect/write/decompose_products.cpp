// Einsum and the recurrent layers, as matrix products.
#include <algorithm>
#include <array>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/einsum.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/decompose.hpp"

namespace nir::dialect {
namespace {

using Labels = EinsumEquation::Labels;

constexpr std::int64_t most_written_steps = 1024;

// Those of the labels that are, or are not, among the others.
Labels labels_where(bool are_among, const Labels& labels, const Labels& others) {
  const auto is_kept = [&](std::size_t label) { return std::ranges::contains(others, label) == are_among; };
  return {std::from_range, labels | std::views::filter(is_kept)};
}

Labels chained(Labels first, const Labels& second, const Labels& third = {}) {
  first.append_range(second);
  first.append_range(third);
  return first;
}

struct Labelled {
  Extents axes_of(const Labels& wanted) const {
    Extents axes;
    for (const std::size_t label : wanted) axes.push_back(std::ranges::find(labels, label) - labels.begin());
    return axes;
  }

  Dims sizes_of(const Labels& wanted) const {
    Dims sizes;
    for (const std::int64_t axis : axes_of(wanted)) sizes.push_back(dims_of(value)[axis]);
    return sizes;
  }

  Value ordered(const Labels& order) const { return order == labels ? value : transpose(value, axes_of(order)); }

  Labelled summed_to(const Labels& kept) const {
    const Extents axes = axes_of(labels_where(false, labels, kept));
    if (axes.empty()) return *this;
    return {node(op::ReduceSum{.keepdims = false}, {value, Tensor::list(axes)}), labels_where(true, labels, kept)};
  }

  // With the rows in one axis, and the columns in another.
  Value matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    Dims dims = sizes_of(batch);
    dims.insert(dims.end(), {product(sizes_of(rows)), product(sizes_of(columns))});
    const Value x = ordered(chained(batch, rows, columns));
    return rows.size() == 1 && columns.size() == 1 ? x : reshaped(x, dims);
  }

  Value value;
  Labels labels;
};

Labelled contracted(const Labelled& a, const Labelled& b, const Labels& kept) {
  const Labels shared = labels_where(true, a.labels, b.labels);
  require(std::ranges::equal(a.sizes_of(shared), b.sizes_of(shared), certainly_equal), Fault::unsupported,
          "its operands may broadcast");
  const Labels batch = labels_where(true, shared, kept);
  const Labels summed = labels_where(false, shared, kept);
  const Labels rows = labels_where(false, a.labels, shared);
  const Labels columns = labels_where(false, b.labels, shared);
  const Value left = a.matrices(batch, rows, summed);
  const Value whole = matmul(left, b.matrices(batch, summed, columns));
  Dims dims = a.sizes_of(chained(batch, rows));
  dims.append_range(b.sizes_of(columns));
  return {rows.size() == 1 && columns.size() == 1 ? whole : reshaped(whole, dims), chained(batch, rows, columns)};
}

Values einsum_parts(const IrNode& whole) {
  std::vector<std::size_t> ranks;
  for (const Value operand : whole.operands) ranks.push_back(rank_of(operand));
  const EinsumEquation equation(whole.as<op::Einsum>().equation, ranks);
  const auto takes_diagonal = [](const Labels& labels) {
    return std::ranges::any_of(labels, [&](std::size_t label) { return std::ranges::count(labels, label) > 1; });
  };
  if (ranks.size() > 2 || std::ranges::any_of(equation.operands, takes_diagonal)) return {};
  const Labelled first{whole[0], equation.operands.front()};
  if (ranks.size() == 1) return {first.summed_to(equation.result).ordered(equation.result)};
  const Labelled second{whole[1], equation.operands.back()};
  const Labelled a = first.summed_to(chained(equation.result, second.labels));
  const Labelled b = second.summed_to(chained(equation.result, first.labels));
  return {contracted(a, b, equation.result).ordered(equation.result)};
}

// One direction of a recurrent layer.
struct Gates {
  Value rows_of(std::size_t operand, std::int64_t gate) const {
    const Value all = gather(layer[operand], direction);
    return node(op::Slice{}, {all, Tensor::list(Extents{gate * size}), Tensor::list(Extents{(gate + 1) * size})});
  }

  Value of_input(std::int64_t gate, Value x) const {
    const Value sums = matmul(x, transpose(rows_of(1, gate)));
    return layer.has(3) ? sums + rows_of(3, gate) : sums;
  }

  Value of_state(std::int64_t gate, Value hidden) const {
    const Value sums = matmul(hidden, transpose(rows_of(2, gate)));
    return layer.has(3) ? sums + rows_of(3, count + gate) : sums;
  }

  Value of_both(std::int64_t gate, Value x, Value hidden) const {
    const Value first = of_input(gate, x);
    return first + of_state(gate, hidden);
  }

  const IrNode& layer;
  std::int64_t direction;
  std::int64_t size;
  std::int64_t count;
};

Values next_state(const Gates& gates, Value x, const Values& state) {
  const Value hidden = state[0];
  const auto opening = [&](std::int64_t gate) { return sigmoid(gates.of_both(gate, x, hidden)); };
  if (gates.layer.op.is<op::RNN>()) return {tanh(gates.of_both(0, x, hidden))};
  if (const auto* gru = gates.layer.op.as<op::GRU>()) {
    const Value update = opening(0);
    const Value reset = opening(1);
    const Value recalled =
        gru->linear_before_reset ? reset * gates.of_state(2, hidden) : gates.of_state(2, reset * hidden);
    const Value offered = tanh(gates.of_input(2, x) + recalled);
    const Value kept = update * hidden;
    return {((1 - update) * offered) + kept};
  }
  const Value kept = opening(2) * state[1];
  const Value offered = tanh(gates.of_both(3, x, hidden));
  const Value cell = kept + (opening(0) * offered);
  const Value shown = opening(1);
  return {shown * tanh(cell), cell};
}

// The outputs of every step, and then each part of the last state.
Values one_direction(const Gates& gates, bool is_reversed) {
  const IrNode& layer = gates.layer;
  const std::int64_t steps = known_size(dims_of(layer[0])[0]);
  require(steps > 0 && steps <= most_written_steps, Fault::limit, "nir spells out from 1 to {} steps, not {}",
          most_written_steps, steps);
  // One row stands for the whole batch until an input is added to it.
  const Value zeros = layer[0].builder->constant(Tensor::zeros(element_of(layer[0]), {1, gates.size}));
  Values state;
  for (std::size_t operand = 5; operand <= (layer.op.is<op::LSTM>() ? 6U : 5U); ++operand) {
    state.push_back(layer.has(operand) ? gather(layer[operand], gates.direction) : zeros);
  }
  std::vector<Argument> outputs;
  for (std::int64_t step = 0; step < steps; ++step) {
    state = next_state(gates, gather(layer[0], is_reversed ? steps - 1 - step : step), state);
    outputs.emplace_back(unsqueezed(state[0], {0, 1}));
  }
  if (is_reversed) std::ranges::reverse(outputs);
  Values results{concat(outputs)};
  for (const Value part : state) results.push_back(unsqueezed(part, {0}));
  return results;
}

Values step_by_step(const IrNode& whole) {
  bool is_reversed = false;
  for (const Attribute& attribute : whole.op.attributes()) {
    require(attribute.name == "hidden_size" || attribute.name == "direction" || attribute.name == "linear_before_reset",
            Fault::unsupported, "nir does not spell out its {}", attribute.name);
    is_reversed = is_reversed || attribute.value == AttributeValue("reverse");
  }
  require(!whole.has(4) && !whole.has(7), Fault::unsupported, "nir does not spell out its lengths or peepholes");
  const Dims weights = dims_of(whole[2], 3);
  const std::int64_t size = listed_size(weights[2]);
  require(size > 0, Fault::unsupported, "its state is empty");
  const std::int64_t count = known_size(weights[1]) / size;
  Values results = one_direction({whole, 0, size, count}, is_reversed);
  if (known_size(weights[0]) == 2) {
    const Values backwards = one_direction({whole, 1, size, count}, true);
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = concat({results[i], backwards[i]}, i == 0 ? 1 : 0);
  }
  results.resize(whole.results.size());
  return results;
}

constexpr auto of_products = std::to_array<Decomposition>({{"Einsum", einsum_parts}, {"RNN GRU LSTM", step_by_step}});

}  // namespace

std::span<const Decomposition> product_decompositions() { return of_products; }

}  // namespace nir::dialect
