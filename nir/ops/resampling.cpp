#include <algorithm>
#include <cmath>
#include <utility>

#include <nir/ops/resampling.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/shapes/broadcast.hpp"
#include "nir/shapes/resizing.hpp"
#include "nir/shapes/slices.hpp"

namespace nir {
namespace {

constexpr std::size_t roi_input = 1;
constexpr std::size_t scales_input = 2;
constexpr std::size_t sizes_input = 3;

// Older opsets give an empty tensor for an operand that they do not use.
bool may_be_given(const Inference& node, std::size_t input) { return node.has(input) && node.type(input).size() != 0; }
bool is_given(const Inference& node, std::size_t input) {
  return node.has(input) && certainly_less(0, node.type(input).size());
}

void expect_count(const Inference& node, std::size_t input, std::size_t count, std::string_view name) {
  expect_rank(node, input, 1, name);
  require(!certainly_different(node.type(input).size(), static_cast<std::int64_t>(count)), Fault::shape,
          "{} must have {} elements for {}, but is {}", name, count, node.type(0), node.type(input));
}

Dim rounded_down(double size) {
  require(size < 0x1p62, Fault::limit, "a resized dimension of {} is beyond 64 bits", size);
  return static_cast<std::int64_t>(size);
}

Dim scaled(const Dim& dim, double scale) {
  require(scale > 0 && scale < 0x1p50, Fault::value, "a scale must be positive and below 2^50, but is {}", scale);
  for (std::int64_t denominator = 1; denominator <= 256; denominator *= 2) {
    const double numerator = scale * static_cast<double>(denominator);
    if (numerator == std::floor(numerator)) return dim * static_cast<std::int64_t>(numerator) / denominator;
  }
  // The product is a float32, as in ONNX's own shape inference: 0.7 of 10 is 7, although the stored 0.7 is less.
  const auto size = dim.number();
  return size ? rounded_down(static_cast<float>(*size) * static_cast<float>(scale)) : Dim();
}

Dims resized_by_scales(Inference& node, Dims dims) {
  expect_count(node, scales_input, dims.size(), "scales");
  const Tensor* given = node.constant(scales_input);
  if (given == nullptr) return Dims(dims.size());
  const std::vector<double> scales = given->to_reals();
  for (std::size_t i = 0; i < dims.size(); ++i) dims[i] = scaled(dims[i], scales[i]);
  return dims;
}

Dims resized_to_sizes(const op::Resize& op, Inference& node, const Dims& dims) {
  expect_count(node, sizes_input, dims.size(), "sizes");
  Dims sizes = node.contents(sizes_input).value_or(Dims(dims.size()));
  expect_sizes(sizes, "sizes");
  for (std::size_t i = 0; i < dims.size(); ++i) {
    require(dims[i] != 0 || !certainly_less(0, sizes[i]), Fault::shape, "an empty dimension of {} cannot grow to {}",
            node.type(0), sizes[i]);
  }
  if (op.keep_aspect_ratio_policy == op::AspectRatioPolicy::stretch) return sizes;
  const auto wanted = to_extents(sizes);
  const auto originals = to_extents(dims);
  if (!wanted || !originals) return Dims(dims.size());
  const std::vector<Scale> scales = scales_to_reach(*wanted, *originals, op.keep_aspect_ratio_policy);
  for (std::size_t i = 0; i < dims.size(); ++i) {
    sizes[i] =
        rounded_down(std::round(static_cast<double>((*originals)[i]) * scales[i].numerator / scales[i].denominator));
  }
  return sizes;
}

void infer_resize(const op::Resize& op, Inference& node) {
  const bool by_scales = may_be_given(node, scales_input);
  const bool to_sizes = may_be_given(node, sizes_input);
  require(by_scales || to_sizes, Fault::operands, "either scales or sizes must be given");
  require(!is_given(node, scales_input) || !is_given(node, sizes_input), Fault::operands,
          "scales and sizes must not both be given");
  Dims dims = node.dims(0);
  const auto axes = axes_or_first(op.axes, dims.size(), dims.size());
  if (op.crops() && is_given(node, roi_input)) expect_count(node, roi_input, 2 * axes.size(), "roi");
  Dims originals;
  for (const std::size_t axis : axes) originals.push_back(dims[axis]);
  Dims resized(axes.size());
  if (!by_scales || is_given(node, sizes_input)) {
    resized = resized_to_sizes(op, node, originals);
  } else if (!to_sizes || is_given(node, scales_input)) {
    resized = resized_by_scales(node, std::move(originals));
  }
  for (std::size_t i = 0; i < axes.size(); ++i) dims[axes[i]] = resized[i];
  node.set_shape(0, std::move(dims));
}

void infer_grid_sample(Inference& node) {
  const std::size_t rank = node.shape(0) ? node.rank(0) : node.rank(1);
  require(rank >= 3, Fault::shape, "X and grid must have at least 3 dimensions: {} and {}", node.type(0), node.type(1));
  const Dims image = node.shape(0).value_or(Dims(rank));
  const Dims grid = dims_of_rank(node, 1, rank, "grid");
  require(!certainly_different(grid.back(), std::ssize(image) - 2), Fault::shape,
          "a point of grid must have a coordinate for each spatial axis: {} for {}", node.type(1), node.type(0));
  const auto batch = agree(image[0], grid[0]);
  if (!batch) reject(Fault::shape, "batch dimensions differ: {} and {}", node.type(0), node.type(1));
  Dims result{*batch, image[1]};
  result.insert(result.end(), grid.begin() + 1, grid.end() - 1);
  node.set_shape(0, std::move(result));
}

}  // namespace

void add_resampling_rules(RuleTable& table) {
  table.add<infer_resize, op::Resize>();
  table.add<infer_grid_sample, op::GridSample>();
}

}  // namespace nir
