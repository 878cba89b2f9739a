#include "src/tflite/spellings.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/geometry.hpp"
#include "src/dialect/translator.hpp"
#include "src/tflite/meanings.hpp"

namespace nir::tflite::spelling {
namespace {

using dialect::dims_of;
using dialect::element_of;
using dialect::known_size;
using dialect::Options;
using dialect::rank_of;

Value int32_constant(const Site& site, const Tensor& integers) {
  require(std::ranges::all_of(integers.to_integers(), std::in_range<std::int32_t, std::int64_t>), Fault::unsupported,
          "a size does not fit in 32 bits");
  return site.out.constant(integers.as(ElementType::int32));
}

Value int32_list(const Site& site, const Extents& integers) { return int32_constant(site, Tensor::list(integers)); }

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
Value bias_or_zeros(const Site& site) {
  if (site.has(2)) return site[2];
  return site.out.constant(Tensor::zeros(element_of(site[0]), {known_size(site.result_dims()[1])}));
}

Values convolve(const Site& site, const Extents& filter_order, Options options = {}) {
  const Window window = dialect::window_of(site.op, site.operands);
  options.entries.merge(window_options(window).entries);
  options.entries.insert({{"dilation_h_factor", window[0].dilation}, {"dilation_w_factor", window[1].dilation}});
  const Values inputs{site.channels_last(site[0]), site.transposed(site[1], filter_order), bias_or_zeros(site)};
  return {site.channels_first(site.emit(inputs, options).front())};
}

bool is_near(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) <= 3e-7 * (1 + x); });
}

}  // namespace

Values convolution(const Site& site) { return convolve(site, {0, 2, 3, 1}); }

Values depthwise_convolution(const Site& site) {
  const std::int64_t groups = site.op.as<op::Conv>()->group;
  if (groups == 1 || !certainly_equal(dims_of(site[0])[1], groups)) return {};
  return convolve(site, {1, 2, 3, 0}, {{{"depth_multiplier", known_size(dims_of(site[1])[0]) / groups}}});
}

// Without padding, and then cut or extended to size.
Values transposed_convolution(const Site& site) {
  const Window window = dialect::window_of(site.op, site.operands);
  require(site.op.as<op::ConvTranspose>()->group == 1 && dialect::along(window, &WindowAxis::dilation) == Extents{1, 1},
          Fault::unsupported, "it must have two spatial axes, one group and no dilation");
  const Dims result = site.result_dims();
  Extents full{known_size(result[0]), 0, 0, known_size(result[1])};
  Extents margins(8);
  for (const auto& [i, axis] : std::views::enumerate(window)) {
    full[i + 1] = axis.pad_begin + axis.input + dialect::overhang(axis);
    margins[i + 1] = -axis.pad_begin;
    margins[i + 5] = -dialect::overhang(axis);
  }
  const Values inputs{int32_list(site, full), site.transposed(site[1], {1, 2, 3, 0}), site.channels_last(site[0])};
  Value image =
      site.emit(inputs, {{{"padding", "VALID"}, {"stride_h", window[0].stride}, {"stride_w", window[1].stride}}})
          .front();
  if (margins != Extents(8)) image = site.out.apply(op::Pad{}, {image, site.out.constant(Tensor::list(margins))});
  return {site.channels_first(site.has(2) ? site.out.apply(op::Add{}, {image, site[2]}) : image)};
}

Values fully_connected(const Site& site) {
  const op::Gemm gemm = site.op.is<op::Gemm>() ? *site.op.as<op::Gemm>() : op::Gemm{};
  if (rank_of(site[0]) < 2 || rank_of(site[1]) != 2 || !site[1].info().constant || gemm.trans_a || gemm.alpha != 1) {
    return {};
  }
  const Dim columns = site.result_dims().back();
  const bool has_plain_bias = site.has(2) && gemm.beta == 1 && certainly_equal(site[2].type().size(), columns) &&
                              (rank_of(site[2]) == 0 || certainly_equal(dims_of(site[2]).back(), columns));
  if (site.has(2) && !has_plain_bias) return {};
  const Values inputs{site[0], gemm.trans_b ? site[1] : site.transposed(site[1], {1, 0}),
                      has_plain_bias ? site.reshaped(site[2], {columns}) : Value{}};
  return site.emit(inputs, {{{"keep_num_dims", rank_of(site[0]) > 2}}});
}

Values pool(const Site& site) {
  const Window window = dialect::window_of(site.op, site.operands);
  Options options = window_options(window);
  require(dialect::along(window, &WindowAxis::dilation) == Extents{1, 1}, Fault::unsupported, "it is dilated");
  const auto* average = site.op.as<op::AveragePool>();
  require(average == nullptr || !average->count_include_pad || options.text("padding") == "VALID", Fault::unsupported,
          "it counts its padding");
  options.entries.insert({{"filter_height", window[0].kernel}, {"filter_width", window[1].kernel}});
  return {site.channels_first(site.emit({site.channels_last(site[0])}, options, element_of(site[0])))};
}

Values division(const Site& site) {
  if (site.op.is<op::Div>()) return site.emit(site.operands);
  return site.emit({site.out.constant(dialect::scalar_of(element_of(site[0]), 1)), site[0]});
}

Values clamp(const Site& site) {
  const auto is = [&](std::size_t operand, double limit) {
    return site.has(operand) && site[operand].info().constant && site.constant(operand).to_reals().front() == limit;
  };
  const bool fits = site.row.name == "RELU6" ? is(1, 0) && is(2, 6) : is(1, -1) && is(2, 1);
  return fits ? site.emit({site[0]}) : Values{};
}

Values leaky_relu(const Site& site) {
  return site.emit(site.operands, {{{"alpha", site.op.as<op::LeakyRelu>()->alpha}}});
}

Values elu(const Site& site) { return site.op.as<op::Elu>()->alpha == 1 ? site.emit(site.operands) : Values{}; }

Values gelu(const Site& site) {
  const auto* standard = site.op.as<op::Gelu>();
  return site.emit(site.operands,
                   {{{"approximate", standard != nullptr && standard->approximate == op::GeluApproximation::tanh}}});
}

Values softmax(const Site& site) {
  const auto* plain = site.op.as<op::Softmax>();
  Extents order = dialect::all_axes(rank_of(site[0]));
  std::swap(order[resolve_axis(plain ? plain->axis : site.op.as<op::LogSoftmax>()->axis, order.size())], order.back());
  const Options options = plain ? Options{{{"beta", 1.0F}}} : Options{};
  return {site.transposed(site.emit({site.transposed(site[0], order)}, options).front(), order)};
}

Values reduction(const Site& site) {
  const Extents axes = dialect::reduced_axes(site.op, site.operands);
  if (axes.empty()) return {site[0]};
  return site.emit({site[0], int32_list(site, axes)}, {{{"keep_dims", dialect::keeps_dims(site.op)}}});
}

Values position_of_extreme(const Site& site) {
  const auto axis_of = [](const auto* op) {
    require(!op->select_last_index, Fault::unsupported, "it takes the last of equal elements");
    return op->axis;
  };
  const std::int64_t axis =
      site.op.is<op::ArgMax>() ? axis_of(site.op.as<op::ArgMax>()) : axis_of(site.op.as<op::ArgMin>());
  const Value positions = site.emit({site[0], int32_list(site, {axis})}, {{{"output_type", "INT64"}}}).front();
  return {site.reshaped(positions, site.result_dims())};
}

Values reshape(const Site& site) {
  const Extents target = dialect::reshape_target(site.result_dims());
  return site.emit({site[0], int32_list(site, target)}, {{{"new_shape", target}}});
}

Values transpose(const Site& site) { return site.emit({site[0], int32_list(site, site.op.as<op::Transpose>()->perm)}); }

Values concatenation(const Site& site) {
  return site.emit(site.operands, {{{"axis", site.op.as<op::Concat>()->axis}}});
}

Values pad(const Site& site) {
  const Extents pads = dialect::pads_of(site.operands);
  if (site.op.as<op::Pad>()->mode != op::PadMode::constant ||
      std::ranges::any_of(pads, [](auto pad) { return pad < 0; })) {
    return {};
  }
  const std::int64_t rank = rank_of(site[0]);
  Extents pairs;
  for (std::int64_t axis = 0; axis < rank; ++axis) pairs.insert(pairs.end(), {pads[axis], pads[axis + rank]});
  const Value filler = site.has(2) ? site[2] : site.out.constant(dialect::scalar_of(element_of(site[0]), 0));
  return site.emit({site[0], int32_constant(site, Tensor::of({rank, 2}, pairs)), site.reshaped(filler, {})});
}

Values slice(const Site& site) {
  require(rank_of(site[0]) <= 5, Fault::unsupported, "it has more than 5 axes");
  Extents begins;
  Extents ends;
  Extents steps;
  std::int64_t open_ends = 0;
  for (const auto& [axis, stride] : std::views::enumerate(dialect::strides_of(site.operands, site.results[0]))) {
    const std::int64_t last = stride.start + ((stride.count.number().value_or(0) - 1) * stride.step);
    const std::int64_t end = stride.step > 0 ? last + 1 : last - 1;
    if (!stride.count.is_number() || end < 0) open_ends |= 1 << axis;
    begins.push_back(stride.start);
    ends.push_back(end);
    steps.push_back(stride.step);
  }
  return site.emit({site[0], int32_list(site, begins), int32_list(site, ends), int32_list(site, steps)},
                   {{{"end_mask", open_ends}}});
}

Values gather(const Site& site) {
  const auto axis = static_cast<std::int64_t>(resolve_axis(site.op.as<op::Gather>()->axis, rank_of(site[0])));
  return site.emit({site[0], site.from_the_front(site[1], dims_of(site[0])[axis])}, {{{"axis", axis}}});
}

// With the options, if there are any, that put each position where the node has it.
Values resize(const Site& site) {
  const bool is_nearest = site.op.as<op::Resize>()->mode == op::Interpolation::nearest;
  const Dims from = dims_of(site[0]);
  const Dims to = site.result_dims();
  if (is_nearest != (site.row.name == "RESIZE_NEAREST_NEIGHBOR") || from.size() != 4 ||
      (!is_nearest && !is_float(element_of(site[0]))) || !certainly_equal(from[0], to[0])) {
    return {};
  }
  for (const auto& [aligns, centres] : {std::pair(false, true), std::pair(false, false), std::pair(true, false)}) {
    const Options options{{{"align_corners", aligns}, {"half_pixel_centers", centres}}};
    const auto agrees = [&](std::int64_t axis) {
      return is_near(
          dialect::resize_sources(site.op, site.operands, site.results[0], axis),
          meaning::resize_sources(options, is_nearest, known_size(from[axis]), dialect::listed_size(to[axis])));
    };
    if (!certainly_equal(from[1], to[1]) || !agrees(1) || !agrees(2) || !agrees(3)) continue;
    const Values inputs{site.channels_last(site[0]), int32_list(site, {known_size(to[2]), known_size(to[3])})};
    return {site.channels_first(site.emit(inputs, options).front())};
  }
  return {};
}

}  // namespace nir::tflite::spelling
