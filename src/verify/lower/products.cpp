// Matrix products.
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include <nir/ops/linear.hpp>

#include "nir/shapes/einsum.hpp"
#include "src/verify/lower/rules.hpp"

namespace nir::lowering {
namespace {

/// How one factor of a matrix product is read: element `i` of the result takes `starts[i] + k * stride` for each k.
struct Walk {
  std::vector<std::size_t> starts;
  std::size_t stride = 1;
};

/// The walk along one axis of an operand, whose other axes broadcast to the result once `shape` arranges them.
Walk walk_along(const Extents& extents, std::size_t axis, const Extents& shape, const Extents& result) {
  const auto depth = static_cast<std::size_t>(extents[axis]);
  Walk walk{.starts = broadcast_positions(shape, result), .stride = size_of(std::span(extents).subspan(axis + 1))};
  for (std::size_t& start : walk.starts) start = (start / walk.stride * depth * walk.stride) + (start % walk.stride);
  return walk;
}

/// Calls `visit(row, column, weight)` in the order in which the weights are stored.
void for_each_weight(const Tensor& weights, const Walk& walk, std::size_t columns, const auto& visit) {
  const std::size_t rows = walk.starts.size();
  const auto traverse = [&](const auto& values) {
    for (std::size_t first = 0; first < rows; first += walk.stride) {
      for (std::size_t column = 0; column < columns; ++column) {
        const auto* weight = &values[walk.starts[first] + (column * walk.stride)];
        for (std::size_t i = 0; i < walk.stride; ++i) visit(first + i, column, weight[i]);
      }
    }
  };
  if (weights.element_type() == ElementType::float32) {
    traverse(weights.values<float>());
  } else {
    traverse(weights.to_reals());
  }
}

void add_sparse_matrix(Sums& sums, const Elements& vector, const Constant& weights, const Walk& walk) {
  std::vector<bool> read(vector.size());
  for_each_weight(weights.tensor, walk, vector.size(), [&](std::size_t row, std::size_t column, double weight) {
    if (weight == 0) return;
    sums.add(row, vector[column], {.value = weight, .error = weights.error});
    read[column] = true;
  });
  // Zero times NaN is NaN, so a column of zeros must not cut off what lies behind it.
  for (std::size_t column = 0; column < vector.size(); ++column) {
    if (!read[column]) sums.add(0, vector[column], {.value = 0});
  }
}

/// The usual case, where each element of the result takes all of one operand: weights times a vector.
void add_matrix(Sums& sums, const Elements& vector, const Constant& weights, const Walk& walk) {
  constexpr std::size_t sparse_ratio = 16;
  DenseMap map{.rows = walk.starts.size(), .columns = vector.size()};
  std::size_t filled = 0;
  for_each_weight(weights.tensor, walk, map.columns, [&](auto, auto, double weight) { filled += weight != 0 ? 1 : 0; });
  if (filled * sparse_ratio < map.rows * map.columns) {
    add_sparse_matrix(sums, vector, weights, walk);
    return;
  }
  map.weights.resize(map.rows * map.columns);
  for_each_weight(weights.tensor, walk, map.columns, [&](std::size_t row, std::size_t column, double weight) {
    map.weights[(row * map.columns) + column] = weight;
  });
  sums.add_map(vector, std::move(map), weights.error);
}

Sums multiply(const Step& step, const std::array<Walk, 2>& walks, std::size_t depth) {
  Sums sums = step.sums();
  for (const std::size_t side : {0, 1}) {
    if (const Constant* weights = step.constant(side);
        weights != nullptr && depth > 0 && size_of(step.extents(1 - side)) == depth) {
      add_matrix(sums, step.elements(1 - side), *weights, walks[side]);
      return sums;
    }
  }
  const Elements left = step.elements(0);
  const Elements right = step.elements(1);
  for (std::size_t row = 0; row < walks[0].starts.size(); ++row) {
    for (std::size_t k = 0; k < depth; ++k) {
      sums.add_product(row, left[walks[0].starts[row] + (k * walks[0].stride)],
                       right[walks[1].starts[row] + (k * walks[1].stride)]);
    }
  }
  return sums;
}

Elements lower_matmul(const Step& step) {
  Extents left = step.extents(0);
  Extents right = step.extents(1);
  Extents result = step.result_extents();
  if (right.size() == 1) {
    right.push_back(1);
    result.push_back(1);
  }
  if (left.size() == 1) {
    left.insert(left.begin(), 1);
    result.insert(result.end() - 1, 1);
  }
  const auto walk = [&](const Extents& extents, std::size_t axis) {
    Extents shape = extents;
    shape[axis] = 1;
    return walk_along(extents, axis, shape, result);
  };
  return multiply(step, {walk(left, left.size() - 1), walk(right, right.size() - 2)},
                  static_cast<std::size_t>(left.back()))
      .finish();
}

Elements lower_gemm(const Step& step) {
  const auto& op = step.op<op::Gemm>();
  const Extents result = step.result_extents();
  const std::size_t left_axis = op.trans_a ? 0 : 1;
  Sums product = multiply(step,
                          {walk_along(step.extents(0), left_axis, {result[0], 1}, result),
                           walk_along(step.extents(1), op.trans_b ? 1 : 0, {1, result[1]}, result)},
                          static_cast<std::size_t>(step.extents(0)[left_axis]));
  const auto shifted = [&](Sums sums) {
    if (step.has(2)) sums.add_each(step.spread(2), {.value = op.beta});
    return std::move(sums).finish();
  };
  if (op.alpha == 1) return shifted(std::move(product));
  Sums scaled = step.sums();
  scaled.add_each(std::move(product).finish(), {.value = op.alpha});
  return shifted(std::move(scaled));
}

struct Counter {
  std::size_t index = 0;
  std::size_t extent = 1;
};

/// One counter for each label.
using Counters = std::map<std::size_t, Counter>;

/// Steps to the next combination of indices. False after the last.
bool advance(Counters& counters) {
  for (Counter& counter : counters | std::views::values) {
    if (++counter.index < counter.extent) return true;
    counter.index = 0;
  }
  return false;
}

std::size_t position_of(const Counters& counters, const EinsumEquation::Labels& labels, const Extents& extents) {
  std::size_t position = 0;
  for (const auto [label, signed_extent] : std::views::zip(labels, extents)) {
    const auto extent = static_cast<std::size_t>(signed_extent);
    position = (position * extent) + (counters.at(label).index % extent);  // An extent of 1 broadcasts.
  }
  return position;
}

Elements lower_einsum(const Step& step) {
  std::vector<Extents> extents;
  std::vector<std::size_t> ranks;
  std::vector<Elements> operands;
  for (std::size_t operand = 0; operand < step.operand_count(); ++operand) {
    ranks.push_back(extents.emplace_back(step.extents(operand)).size());
    if (operands.emplace_back(step.elements(operand)).empty()) return Elements(step.result_size());
  }
  const EinsumEquation equation(step.op<op::Einsum>().equation, ranks);
  Counters counters;
  for (const auto& [labels, shape] : std::views::zip(equation.operands, extents)) {
    for (const auto [label, extent] : std::views::zip(labels, shape)) {
      if (Counter& counter = counters[label]; extent != 1) counter.extent = static_cast<std::size_t>(extent);
    }
  }

  const Extents result = step.result_extents();
  Sums sums = step.sums();
  for (bool more = true; more; more = advance(counters)) {
    std::array variables{Element{.constant = {.value = 1}}, Element{.constant = {.value = 1}}};
    Real weight{.value = 1};
    for (const auto& [labels, shape, elements] : std::views::zip(equation.operands, extents, operands)) {
      const Element& factor = elements[position_of(counters, labels, shape)];
      if (factor.is_constant()) {
        weight = weight * factor.constant;
      } else {
        variables[variables[0].is_constant() ? 0 : 1] = factor;
      }
    }
    sums.add_product(position_of(counters, equation.result, result), variables[0], variables[1], weight);
  }
  return std::move(sums).finish();
}

constexpr auto product_table = std::to_array<Rule>({
    {&op::MatMul::schema, lower_matmul},
    {&op::Gemm::schema, lower_gemm},
    {&op::Einsum::schema, lower_einsum, Needs::two_variables},
});

}  // namespace

std::span<const Rule> product_rules() { return product_table; }

}  // namespace nir::lowering
