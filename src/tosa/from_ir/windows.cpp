#include <algorithm>
#include <numeric>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/translator.hpp"
#include "src/tosa/from_ir.hpp"
#include "src/tosa/to_ir.hpp"

namespace nir::tosa::from_ir {
namespace {

using dialect::along;
using dialect::dims_of;
using dialect::element_of;
using dialect::known_size;
using dialect::Options;
using dialect::rank_of;

std::string accumulator_for(const Match& match) { return is_float(element_of(match[0])) ? "FP32" : "INT32"; }

// TOSA's windows end exactly where the padded input does, so what they leave unread is cut off.
struct Fitted {
  explicit Fitted(const Match& match) : window(dialect::window_of(match)), image(match.channels_last(match[0])) {
    Extents pads;
    Extents cuts(2 * (window.size() + 2));
    for (const auto& [i, axis] : std::views::enumerate(window)) {
      pads.insert(pads.end(), {axis.pad_begin, std::max<std::int64_t>(dialect::overhang(axis), 0)});
      cuts[window.size() + 3 + i] = std::min<std::int64_t>(dialect::overhang(axis), 0);
    }
    if (std::ranges::min(cuts) < 0) image = match.out.apply(op::Pad{}, {image, match.out.constant(Tensor::list(cuts))});
    options = {{{"pad", pads}, {"stride", along(window, &WindowAxis::stride)}}};
  }

  Window window;
  Value image;
  Options options;
};

// The zero point of operand 0 or 1 of a product, which only one of integers has.
Value zero_point_for(const Match& match, std::size_t operand) {
  if (is_float(element_of(match[0])) || !match.has(operand + 2)) {
    return no_zero_point(match, element_of(match[operand]));
  }
  require(certainly_equal(match[operand + 2].type().size(), 1), Fault::unsupported, "it has several zero points");
  return match.reshaped(match[operand + 2], {1});
}

Values filtered(const Match& match, Value image, Value filters, Options options) {
  const bool has_bias = is_float(element_of(match[0])) && match.has(2);
  const Value bias =
      has_bias ? match[2]
               : match.out.constant(Tensor::zeros(match.results[0].element, {known_size(match.result_dims()[1])}));
  options.entries.emplace("acc_type", accumulator_for(match));
  return {match.channels_first(
      match.emit({image, filters, bias, zero_point_for(match, 0), zero_point_for(match, 1)}, options).front())};
}

Values convolve(const Match& match, Value filters) {
  Fitted fitted(match);
  fitted.options.entries.emplace("dilation", along(fitted.window, &WindowAxis::dilation));
  return filtered(match, fitted.image, filters, fitted.options);
}

std::int64_t groups_of(const Match& match) {
  return match.op.is<op::Conv>() ? match.as<op::Conv>().group : match.as<op::ConvInteger>().group;
}

// As a stack of matrices, one for each of the result's.
Value stacked(const Match& match, Value matrices, const Dims& batch) {
  const Dims dims = dims_of(matrices);
  Dims full = batch;
  full.insert(full.end(), dims.end() - 2, dims.end());
  if (!certainly_equal(product(dims), product(full))) {
    Extents sizes;
    for (const Dim& dim : full) sizes.push_back(known_size(dim));
    matrices = match.out.apply(op::Expand{}, {matrices, match.out.constant(Tensor::list(sizes))});
  }
  return match.reshaped(matrices, {product(batch), dims[dims.size() - 2], dims.back()});
}

// The scale and offset, if there are any, that put each position where the node has it.
std::optional<to_ir::Sampling> sampling_for(const Match& match, std::int64_t axis, bool is_nearest) {
  const std::vector<double> sources = dialect::resize_sources(match, axis);
  const std::int64_t from = known_size(dims_of(match[0])[axis]);
  const std::int64_t to = std::ssize(sources);
  if (from == 0 || to == 0) return std::nullopt;
  const std::int64_t up = to / std::gcd(from, to);
  const std::int64_t down = from / std::gcd(from, to);
  std::vector<to_ir::Sampling> usual{{2 * up, 2 * down, down - up}, {up, down, 0}, {2 * up, 2 * down, -up}};
  if (from > 1 && to > 1) usual.push_back({to - 1, from - 1, 0});
  const auto found = std::ranges::find_if(usual, [&](const to_ir::Sampling& sampling) {
    return std::ranges::equal(
        to_ir::resize_sources(sampling, is_nearest, from, to), sources, [&](std::int64_t a, double b) {
          return dialect::is_same_source(static_cast<double>(a) / static_cast<double>(sampling.numerator), b);
        });
  });
  return found == usual.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

Values convolution(const Match& match) {
  if (groups_of(match) != 1 || rank_of(match[0]) != (match.row.name == "CONV3D" ? 5 : 4)) return {};
  return convolve(match, match.channels_last(match[1]));
}

Values depthwise_convolution(const Match& match) {
  const std::int64_t groups = groups_of(match);
  const Dims filters = dims_of(match[1]);
  if (groups == 1 || filters.size() != 4 || filters[1] != 1) return {};
  return convolve(match, match.reshaped(match.transposed(match[1], {2, 3, 0, 1}),
                                        {filters[2], filters[3], groups, filters[0] / groups}));
}

Values transposed_convolution(const Match& match) {
  const Window window = dialect::window_of(match);
  require(match.as<op::ConvTranspose>().group == 1 && along(window, &WindowAxis::dilation) == Extents{1, 1},
          Fault::unsupported, "it must have two spatial axes, one group and no dilation");
  Extents pads;
  for (const WindowAxis& axis : window) {
    require(std::max(axis.pad_begin, dialect::overhang(axis)) < axis.kernel, Fault::unsupported,
            "a pad is as large as the kernel");
    pads.insert(pads.end(), {-axis.pad_begin, -dialect::overhang(axis)});
  }
  const Value image = match.channels_last(match[0]);
  return filtered(match, image, match.transposed(match[1], {1, 2, 3, 0}),
                  {{{"out_pad", pads}, {"stride", along(window, &WindowAxis::stride)}}});
}

Values pool(const Match& match) {
  Fitted fitted(match);
  require(along(fitted.window, &WindowAxis::dilation) == Extents{1, 1}, Fault::unsupported,
          "it must have two spatial axes and no dilation");
  Values inputs{fitted.image};
  fitted.options.entries.emplace("kernel", along(fitted.window, &WindowAxis::kernel));
  if (const auto* average = match.op.as<op::AveragePool>()) {
    if (average->count_include_pad && std::ranges::max(fitted.options.list("pad")) > 0) return {};
    inputs.resize(3, no_zero_point(match, element_of(match[0])));
    fitted.options.entries.emplace("acc_type", accumulator_for(match));
  }
  return {match.channels_first(match.emit(inputs, fitted.options, element_of(match[0])))};
}

Values matmul(const Match& match) {
  const Dims left = dims_of(match[0]);
  const Dims right = dims_of(match[1]);
  if (left.size() < 2 || right.size() < 2) return {};
  const Dims result = match.result_dims();
  const Dims batch(result.begin(), result.end() - 2);
  // Against one matrix, a stack is one tall matrix.
  const Value first = right.size() == 2
                          ? match.reshaped(match[0], {1, nir::product({left.begin(), left.end() - 1}), left.back()})
                          : stacked(match, match[0], batch);
  const Value second = stacked(match, match[1], right.size() == 2 ? Dims{} : batch);
  return {
      match.reshaped(match.emit({first, second, zero_point_for(match, 0), zero_point_for(match, 1)}).front(), result)};
}

Values resize(const Match& match) {
  const bool is_nearest = match.as<op::Resize>().mode == op::Interpolation::nearest;
  const Dims from = dims_of(match[0]);
  const Dims to = match.result_dims();
  if (from.size() != 4 || !certainly_equal(from[0], to[0]) || !certainly_equal(from[1], to[1]) ||
      (!is_nearest && !is_float(element_of(match[0])))) {
    return {};
  }
  Extents scale;
  Extents offset;
  Extents border;
  for (const std::int64_t axis : {2, 3}) {
    const std::optional<to_ir::Sampling> found = sampling_for(match, axis, is_nearest);
    if (!found) return {};
    scale.insert(scale.end(), {found->numerator, found->denominator});
    offset.push_back(found->offset);
    border.push_back(
        known_size(((to[axis] - 1) * found->denominator) - ((from[axis] - 1) * found->numerator) + found->offset));
  }
  Values inputs{match.channels_last(match[0])};
  for (const Extents& list : {scale, offset, border}) inputs.push_back(match.out.constant(Tensor::list(list)));
  return {match.channels_first(match.emit(inputs, {{{"mode", is_nearest ? "NEAREST" : "BILINEAR"}}}).front())};
}

}  // namespace nir::tosa::from_ir
