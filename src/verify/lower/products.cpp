#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>

#include "src/verify/lower/rules.hpp"
#include "src/verify/lower/taps.hpp"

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

/// The sizes of a convolution, with its spatial axes apart. A transposed one goes from its outputs to its inputs.
struct Convolution {
  Window window;
  ConvolutionMap map;
};

Convolution describe(const Step& step, Window window, std::int64_t groups) {
  const Extents weights = step.extents(1);
  return {.window = std::move(window),
          .map = {.batch = static_cast<std::size_t>(step.extents(0)[0]),
                  .groups = static_cast<std::size_t>(groups),
                  .input_channels = static_cast<std::size_t>(weights[1] * groups),
                  .output_channels = static_cast<std::size_t>(weights[0])}};
}

/// Calls `visit(output, input, weight)` with the flat positions of every product in a convolution.
void for_each_product(const Convolution& convolution, const auto& visit) {
  const auto& [window, map] = convolution;
  const std::size_t depth = map.input_channels / map.groups;
  const std::size_t outputs = plane(window, &WindowAxis::output);
  const std::size_t inputs = plane(window, &WindowAxis::input);
  const std::size_t kernel = plane(window, &WindowAxis::kernel);
  for (std::size_t position = 0; position < outputs; ++position) {
    const std::vector<Tap> taps = footprint_at(window, position).taps;
    for (std::size_t output = 0; output < map.batch * map.output_channels && !taps.empty(); ++output) {
      const std::size_t filter = output % map.output_channels;
      const std::size_t first_input = output / (map.output_channels / map.groups) * depth;
      for (std::size_t channel = 0; channel < depth; ++channel) {
        for (const Tap& tap : taps) {
          visit((output * outputs) + position, ((first_input + channel) * inputs) + tap.input,
                (((filter * depth) + channel) * kernel) + tap.kernel);
        }
      }
    }
  }
}

Elements add_bias(const Step& step, Sums sums) {
  if (step.has(2)) sums.add_each(step.spread_channels(2));
  return std::move(sums).finish();
}

Elements lower_product_by_product(const Step& step, const Convolution& convolution, bool transposed) {
  const Elements data = step.elements(0);
  const Elements weights = step.elements(1);
  Sums sums = step.sums();
  if (!data.empty()) {
    for_each_product(convolution, [&](std::size_t output, std::size_t input, std::size_t weight) {
      sums.add_product(transposed ? input : output, data[transposed ? output : input], weights[weight]);
    });
  }
  return add_bias(step, std::move(sums));
}

ConvolutionMap::Axis axis_of(const WindowAxis& axis) {
  const auto size = [](std::int64_t extent) { return static_cast<std::size_t>(extent); };
  return {.input = size(axis.input),
          .output = size(axis.output),
          .kernel = size(axis.kernel),
          .stride = size(axis.stride),
          .dilation = size(axis.dilation),
          .padding = size(axis.pad_begin)};
}

Elements lower_conv(const Step& step) {
  const auto& op = step.op<op::Conv>();
  Convolution convolution = describe(
      step, resolve_window(window_attributes(op), spatial(step.extents(0)), spatial(step.extents(1))), op.group);
  auto& [window, map] = convolution;
  const Constant* weights = step.constant(1);
  if (weights == nullptr || window.size() > 2 || size_of(step.extents(0)) == 0) {
    return lower_product_by_product(step, convolution, false);
  }
  if (window.size() == 2) map.height = axis_of(window.front());
  map.width = axis_of(window.back());
  map.weights = weights->tensor.to_reals();
  Sums sums = step.sums();
  sums.add_map(step.elements(0), std::move(map), weights->error);
  return add_bias(step, std::move(sums));
}

/// How far the reversed kernel of a transposed convolution starts before the first input.
std::int64_t overhang(const WindowAxis& axis) { return ((axis.kernel - 1) * axis.dilation) - axis.pad_begin; }

ConvolutionMap::Axis transposed_axis_of(const WindowAxis& axis) {
  ConvolutionMap::Axis transposed = axis_of(axis);
  std::swap(transposed.input, transposed.output);
  std::swap(transposed.stride, transposed.spread);
  transposed.padding = static_cast<std::size_t>(overhang(axis));
  return transposed;
}

/// Exchanges the channels' roles within each group, and reverses each kernel.
void transpose_weights(ConvolutionMap& map, const std::vector<double>& weights) {
  std::swap(map.input_channels, map.output_channels);
  const std::size_t inputs = map.input_channels / map.groups;
  const std::size_t outputs = map.output_channels / map.groups;
  const std::size_t taps = map.height.kernel * map.width.kernel;
  map.weights.reserve(weights.size());
  for (std::size_t output = 0; output < map.output_channels; ++output) {
    for (std::size_t input = 0; input < inputs; ++input) {
      const std::size_t kernel = ((((output / outputs) * inputs) + input) * outputs) + (output % outputs);
      map.weights.append_range(std::span(weights).subspan(kernel * taps, taps) | std::views::reverse);
    }
  }
}

Elements lower_conv_transpose(const Step& step) {
  const auto& op = step.op<op::ConvTranspose>();
  Convolution convolution = describe(
      step, resolve_transposed_window(window_attributes(op), spatial(step.extents(0)), spatial(step.extents(1))),
      op.group);
  auto& [window, map] = convolution;
  const Constant* weights = step.constant(1);
  if (weights == nullptr || window.size() > 2 || size_of(step.extents(0)) == 0 ||
      std::ranges::any_of(window, [](const WindowAxis& axis) { return overhang(axis) < 0; })) {
    return lower_product_by_product(step, convolution, true);
  }
  if (window.size() == 2) map.height = transposed_axis_of(window.front());
  map.width = transposed_axis_of(window.back());
  transpose_weights(map, weights->tensor.to_reals());
  Sums sums = step.sums();
  sums.add_map(step.elements(0), std::move(map), weights->error);
  return add_bias(step, std::move(sums));
}

constexpr auto rules = std::to_array<Rule>({
    {&op::MatMul::schema, lower_matmul},
    {&op::Gemm::schema, lower_gemm},
    {&op::Einsum::schema, lower_einsum, Needs::two_variables},
    {&op::Conv::schema, lower_conv},
    {&op::ConvTranspose::schema, lower_conv_transpose},
});

}  // namespace

std::span<const Rule> product_rules() { return rules; }

}  // namespace nir::lowering
