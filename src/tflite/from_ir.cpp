#include "src/tflite/from_ir.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/translator.hpp"
#include "src/tflite/to_ir.hpp"

namespace nir::tflite::from_ir {
namespace {

using dialect::dims_of;
using dialect::element_of;
using dialect::known_size;
using dialect::Options;
using dialect::rank_of;

Value int32_constant(const Match& match, const Tensor& integers) {
  require(std::ranges::all_of(integers.to_integers(), std::in_range<std::int32_t, std::int64_t>), Fault::unsupported,
          "a size does not fit in 32 bits");
  return match.out.constant(integers.as(ElementType::int32));
}

Value int32_list(const Match& match, const Extents& integers) { return int32_constant(match, Tensor::list(integers)); }

bool is_padded_as_same(const WindowAxis& axis) {
  const std::int64_t total = std::max<std::int64_t>(axis.pad_begin + dialect::overhang(axis), 0);
  return axis.output == (axis.input + axis.stride - 1) / axis.stride && axis.pad_begin == total / 2;
}

Options window_options(const Window& window) {
  require(window.size() == 2, Fault::unsupported, "its window has {} axes, and not 2", window.size());
  const bool is_valid = std::ranges::all_of(
      window, [](const WindowAxis& axis) { return axis.pad_begin == 0 && dialect::overhang(axis) <= 0; });
  require(is_valid || std::ranges::all_of(window, is_padded_as_same), Fault::unsupported, "it is padded unevenly");
  return {{{"padding", is_valid ? "VALID" : "SAME"}, {"stride_h", window[0].stride}, {"stride_w", window[1].stride}}};
}

// Not every kernel of TFLite's does without a bias.
Value bias_or_zeros(const Match& match) {
  if (match.has(2)) return match[2];
  return match.out.constant(Tensor::zeros(element_of(match[0]), {known_size(match.result_dims()[1])}));
}

Values convolve(const Match& match, const Extents& filter_order, Options options = {}) {
  const Window window = dialect::window_of(match);
  options.entries.merge(window_options(window).entries);
  options.entries.insert({{"dilation_h_factor", window[0].dilation}, {"dilation_w_factor", window[1].dilation}});
  const Values inputs{match.channels_last(match[0]), match.transposed(match[1], filter_order), bias_or_zeros(match)};
  return {match.channels_first(match.emit(inputs, options).front())};
}

}  // namespace

Values convolution(const Match& match) { return convolve(match, {0, 2, 3, 1}); }

Values depthwise_convolution(const Match& match) {
  const std::int64_t groups = match.as<op::Conv>().group;
  if (groups == 1 || !certainly_equal(dims_of(match[0])[1], groups)) return {};
  return convolve(match, {1, 2, 3, 0}, {{{"depth_multiplier", known_size(dims_of(match[1])[0]) / groups}}});
}

// Without padding, and then cut or extended to size.
Values transposed_convolution(const Match& match) {
  const Window window = dialect::window_of(match);
  require(match.as<op::ConvTranspose>().group == 1 && dialect::along(window, &WindowAxis::dilation) == Extents{1, 1},
          Fault::unsupported, "it must have two spatial axes, one group and no dilation");
  const Dims result = match.result_dims();
  Extents full{known_size(result[0]), 0, 0, known_size(result[1])};
  Extents margins(8);
  for (const auto& [i, axis] : std::views::enumerate(window)) {
    full[i + 1] = axis.pad_begin + axis.input + dialect::overhang(axis);
    margins[i + 1] = -axis.pad_begin;
    margins[i + 5] = -dialect::overhang(axis);
  }
  const Values inputs{int32_list(match, full), match.transposed(match[1], {1, 2, 3, 0}), match.channels_last(match[0])};
  Value image =
      match.emit(inputs, {{{"padding", "VALID"}, {"stride_h", window[0].stride}, {"stride_w", window[1].stride}}})
          .front();
  if (margins != Extents(8)) image = match.out.apply(op::Pad{}, {image, match.out.constant(Tensor::list(margins))});
  return {match.channels_first(match.has(2) ? match.out.apply(op::Add{}, {image, match[2]}) : image)};
}

Values fully_connected(const Match& match) {
  const op::Gemm gemm = match.op.is<op::Gemm>() ? match.as<op::Gemm>() : op::Gemm{};
  if (rank_of(match[0]) < 2 || rank_of(match[1]) != 2 || !match[1].info().constant || gemm.trans_a || gemm.alpha != 1) {
    return {};
  }
  const Dim columns = match.result_dims().back();
  const bool has_plain_bias = match.has(2) && gemm.beta == 1 && certainly_equal(match[2].type().size(), columns) &&
                              (rank_of(match[2]) == 0 || certainly_equal(dims_of(match[2]).back(), columns));
  if (match.has(2) && !has_plain_bias) return {};
  const Values inputs{match[0], gemm.trans_b ? match[1] : match.transposed(match[1], {1, 0}),
                      has_plain_bias ? match.reshaped(match[2], {columns}) : Value{}};
  return match.emit(inputs, {{{"keep_num_dims", rank_of(match[0]) > 2}}});
}

Values pool(const Match& match) {
  const Window window = dialect::window_of(match);
  Options options = window_options(window);
  require(dialect::along(window, &WindowAxis::dilation) == Extents{1, 1}, Fault::unsupported, "it is dilated");
  const auto* average = match.op.as<op::AveragePool>();
  require(average == nullptr || !average->count_include_pad || options.text("padding") == "VALID", Fault::unsupported,
          "it counts its padding");
  options.entries.insert({{"filter_height", window[0].kernel}, {"filter_width", window[1].kernel}});
  return {match.channels_first(match.emit({match.channels_last(match[0])}, options, element_of(match[0])))};
}

Values division(const Match& match) {
  if (match.op.is<op::Div>()) return match.emit(match.operands);
  return match.emit({match.out.constant(dialect::scalar_of(element_of(match[0]), 1)), match[0]});
}

Values clamp(const Match& match) {
  const auto is = [&](std::size_t operand, double limit) {
    return match.has(operand) && match[operand].info().constant && match.constant(operand).to_reals().front() == limit;
  };
  const bool fits = match.row.name == "RELU6" ? is(1, 0) && is(2, 6) : is(1, -1) && is(2, 1);
  return fits ? match.emit({match[0]}) : Values{};
}

Values leaky_relu(const Match& match) {
  return match.emit(match.operands, {{{"alpha", match.as<op::LeakyRelu>().alpha}}});
}

Values elu(const Match& match) { return match.as<op::Elu>().alpha == 1 ? match.emit(match.operands) : Values{}; }

Values gelu(const Match& match) {
  const auto* standard = match.op.as<op::Gelu>();
  return match.emit(match.operands,
                    {{{"approximate", standard != nullptr && standard->approximate == op::GeluApproximation::tanh}}});
}

Values softmax(const Match& match) {
  const auto* plain = match.op.as<op::Softmax>();
  Extents order = dialect::all_axes(rank_of(match[0]));
  std::swap(order[resolve_axis(plain ? plain->axis : match.as<op::LogSoftmax>().axis, order.size())], order.back());
  const Options options = plain ? Options{{{"beta", 1.0F}}} : Options{};
  return {match.transposed(match.emit({match.transposed(match[0], order)}, options).front(), order)};
}

Values reduction(const Match& match) {
  const Extents axes = dialect::reduced_axes(match);
  if (axes.empty()) return {match[0]};
  return match.emit({match[0], int32_list(match, axes)}, {{{"keep_dims", dialect::keeps_dims(match.op)}}});
}

Values position_of_extreme(const Match& match) {
  const auto axis_of = [](const auto* op) {
    require(!op->select_last_index, Fault::unsupported, "it takes the last of equal elements");
    return op->axis;
  };
  const std::int64_t axis =
      match.op.is<op::ArgMax>() ? axis_of(match.op.as<op::ArgMax>()) : axis_of(match.op.as<op::ArgMin>());
  const Value positions = match.emit({match[0], int32_list(match, {axis})}, {{{"output_type", "INT64"}}}).front();
  return {match.reshaped(positions, match.result_dims())};
}

Values reshape(const Match& match) {
  const Extents target = dialect::reshape_target(match.result_dims());
  return match.emit({match[0], int32_list(match, target)}, {{{"new_shape", target}}});
}

Values transpose(const Match& match) {
  return match.emit({match[0], int32_list(match, match.as<op::Transpose>().perm)});
}

Values concatenation(const Match& match) {
  return match.emit(match.operands, {{{"axis", match.as<op::Concat>().axis}}});
}

Values pad(const Match& match) {
  const Extents pads = dialect::pads_of(match);
  if (match.as<op::Pad>().mode != op::PadMode::constant ||
      std::ranges::any_of(pads, [](auto pad) { return pad < 0; })) {
    return {};
  }
  const Value filler = match.has(2) ? match[2] : match.out.constant(dialect::scalar_of(element_of(match[0]), 0));
  return match.emit({match[0], int32_constant(match, Tensor::of({rank_of(match[0]), 2}, dialect::paired(pads))),
                     match.reshaped(filler, {})});
}

Values slice(const Match& match) {
  require(rank_of(match[0]) <= 5, Fault::unsupported, "it has more than 5 axes");
  Extents begins;
  Extents ends;
  Extents steps;
  std::int64_t open_ends = 0;
  for (const auto& [axis, stride] : std::views::enumerate(dialect::strides_of(match))) {
    const std::int64_t last = stride.start + ((stride.count.number().value_or(0) - 1) * stride.step);
    const std::int64_t end = stride.step > 0 ? last + 1 : last - 1;
    if (!stride.count.is_number() || end < 0) open_ends |= 1 << axis;
    begins.push_back(stride.start);
    ends.push_back(end);
    steps.push_back(stride.step);
  }
  return match.emit({match[0], int32_list(match, begins), int32_list(match, ends), int32_list(match, steps)},
                    {{{"end_mask", open_ends}}});
}

Values gather(const Match& match) {
  const auto axis = static_cast<std::int64_t>(resolve_axis(match.as<op::Gather>().axis, rank_of(match[0])));
  return match.emit({match[0], match.non_negative(match[1], dims_of(match[0])[axis])}, {{{"axis", axis}}});
}

// With the options, if there are any, that put each position where the node has it.
Values resize(const Match& match) {
  const bool is_nearest = match.as<op::Resize>().mode == op::Interpolation::nearest;
  const Dims from = dims_of(match[0]);
  const Dims to = match.result_dims();
  if (is_nearest != (match.row.name == "RESIZE_NEAREST_NEIGHBOR") || from.size() != 4 ||
      (!is_nearest && !is_float(element_of(match[0]))) || !certainly_equal(from[0], to[0])) {
    return {};
  }
  for (const auto& [aligns, centres] : {std::pair(false, true), std::pair(false, false), std::pair(true, false)}) {
    const Options options{{{"align_corners", aligns}, {"half_pixel_centers", centres}}};
    const auto agrees = [&](std::int64_t axis) {
      return std::ranges::equal(
          to_ir::resize_sources(options, is_nearest, known_size(from[axis]), dialect::listed_size(to[axis])),
          dialect::resize_sources(match, axis), dialect::is_same_source);
    };
    if (!certainly_equal(from[1], to[1]) || !agrees(1) || !agrees(2) || !agrees(3)) continue;
    const Values inputs{match.channels_last(match[0]), int32_list(match, {known_size(to[2]), known_size(to[3])})};
    return {match.channels_first(match.emit(inputs, options).front())};
  }
  return {};
}

}  // namespace nir::tflite::from_ir
