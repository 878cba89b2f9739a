#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/geometry.hpp"
#include "src/dialect/translator.hpp"
#include "src/tosa/meanings.hpp"
#include "src/tosa/spellings.hpp"

namespace nir::tosa::spelling {
namespace {

using dialect::along;
using dialect::dims_of;
using dialect::element_of;
using dialect::known_size;
using dialect::Options;
using dialect::rank_of;

std::string accumulator_for(const Site& site) { return is_float(element_of(site[0])) ? "FP32" : "INT32"; }

// TOSA's windows end exactly where the padded input does, so what they leave unread is cut off.
struct Fitted {
  explicit Fitted(const Site& site)
      : window(dialect::window_of(site.op, site.operands)), image(site.channels_last(site[0])) {
    Extents pads;
    Extents cuts(2 * (window.size() + 2));
    for (const auto& [i, axis] : std::views::enumerate(window)) {
      pads.insert(pads.end(), {axis.pad_begin, std::max<std::int64_t>(dialect::overhang(axis), 0)});
      cuts[window.size() + 3 + i] = std::min<std::int64_t>(dialect::overhang(axis), 0);
    }
    if (std::ranges::min(cuts) < 0) image = site.out.apply(op::Pad{}, {image, site.out.constant(Tensor::list(cuts))});
    options = {{{"pad", pads}, {"stride", along(window, &WindowAxis::stride)}}};
  }

  Window window;
  Value image;
  Options options;
};

// The zero point of operand 0 or 1 of a product, which only one of integers has.
Value zero_point_for(const Site& site, std::size_t operand) {
  if (is_float(element_of(site[0])) || !site.has(operand + 2)) return no_zero_point(site, element_of(site[operand]));
  require(certainly_equal(site[operand + 2].type().size(), 1), Fault::unsupported, "it has several zero points");
  return site.reshaped(site[operand + 2], {1});
}

Values filtered(const Site& site, Value image, Value filters, Options options) {
  const bool has_bias = is_float(element_of(site[0])) && site.has(2);
  const Value bias =
      has_bias ? site[2]
               : site.out.constant(Tensor::zeros(site.results[0].element, {known_size(site.result_dims()[1])}));
  options.entries.emplace("acc_type", accumulator_for(site));
  return {site.channels_first(
      site.emit({image, filters, bias, zero_point_for(site, 0), zero_point_for(site, 1)}, options).front())};
}

Values convolve(const Site& site, Value filters) {
  Fitted fitted(site);
  fitted.options.entries.emplace("dilation", along(fitted.window, &WindowAxis::dilation));
  return filtered(site, fitted.image, filters, fitted.options);
}

std::int64_t groups_of(const Site& site) {
  return site.op.is<op::Conv>() ? site.op.as<op::Conv>()->group : site.op.as<op::ConvInteger>()->group;
}

// As a stack of matrices, one for each of the result's.
Value stacked(const Site& site, Value matrices, const Dims& batch) {
  const Dims dims = dims_of(matrices);
  Dims full = batch;
  full.insert(full.end(), dims.end() - 2, dims.end());
  if (!certainly_equal(product(dims), product(full))) {
    Extents sizes;
    for (const Dim& dim : full) sizes.push_back(known_size(dim));
    matrices = site.out.apply(op::Expand{}, {matrices, site.out.constant(Tensor::list(sizes))});
  }
  return site.reshaped(matrices, {product(batch), dims[dims.size() - 2], dims.back()});
}

// One that puts each position where the node has it.
std::optional<meaning::Sampling> sampling_for(const Site& site, std::int64_t axis, bool is_nearest) {
  const std::vector<double> sources = dialect::resize_sources(site.op, site.operands, site.results[0], axis);
  const std::int64_t from = known_size(dims_of(site[0])[axis]);
  const std::int64_t to = std::ssize(sources);
  if (from == 0 || to == 0) return std::nullopt;
  const std::int64_t up = to / std::gcd(from, to);
  const std::int64_t down = from / std::gcd(from, to);
  std::vector<meaning::Sampling> usual{{2 * up, 2 * down, down - up}, {up, down, 0}, {2 * up, 2 * down, -up}};
  if (from > 1 && to > 1) usual.push_back({to - 1, from - 1, 0});
  const auto match = std::ranges::find_if(usual, [&](const meaning::Sampling& sampling) {
    return std::ranges::equal(
        meaning::resize_sources(sampling, is_nearest, from, to), sources, [&](std::int64_t a, double b) {
          return std::abs((static_cast<double>(a) / static_cast<double>(sampling.numerator)) - b) <= 3e-7 * (1 + b);
        });
  });
  return match == usual.end() ? std::nullopt : std::optional(*match);
}

}  // namespace

Values convolution(const Site& site) {
  if (groups_of(site) != 1 || rank_of(site[0]) != (site.row.name == "CONV3D" ? 5 : 4)) return {};
  return convolve(site, site.channels_last(site[1]));
}

Values depthwise_convolution(const Site& site) {
  const std::int64_t groups = groups_of(site);
  const Dims filters = dims_of(site[1]);
  if (groups == 1 || filters.size() != 4 || filters[1] != 1) return {};
  return convolve(site, site.reshaped(site.transposed(site[1], {2, 3, 0, 1}),
                                      {filters[2], filters[3], groups, filters[0] / groups}));
}

Values transposed_convolution(const Site& site) {
  const Window window = dialect::window_of(site.op, site.operands);
  require(site.op.as<op::ConvTranspose>()->group == 1 && along(window, &WindowAxis::dilation) == Extents{1, 1},
          Fault::unsupported, "it must have two spatial axes, one group and no dilation");
  Extents pads;
  for (const WindowAxis& axis : window) {
    require(std::max(axis.pad_begin, dialect::overhang(axis)) < axis.kernel, Fault::unsupported,
            "a pad is as large as the kernel");
    pads.insert(pads.end(), {-axis.pad_begin, -dialect::overhang(axis)});
  }
  const Value image = site.channels_last(site[0]);
  return filtered(site, image, site.transposed(site[1], {1, 2, 3, 0}),
                  {{{"out_pad", pads}, {"stride", along(window, &WindowAxis::stride)}}});
}

Values pool(const Site& site) {
  Fitted fitted(site);
  require(along(fitted.window, &WindowAxis::dilation) == Extents{1, 1}, Fault::unsupported,
          "it must have two spatial axes and no dilation");
  Values inputs{fitted.image};
  fitted.options.entries.emplace("kernel", along(fitted.window, &WindowAxis::kernel));
  if (const auto* average = site.op.as<op::AveragePool>()) {
    if (average->count_include_pad && std::ranges::max(fitted.options.list("pad")) > 0) return {};
    inputs.resize(3, no_zero_point(site, element_of(site[0])));
    fitted.options.entries.emplace("acc_type", accumulator_for(site));
  }
  return {site.channels_first(site.emit(inputs, fitted.options, element_of(site[0])))};
}

Values matmul(const Site& site) {
  const Dims left = dims_of(site[0]);
  const Dims right = dims_of(site[1]);
  if (left.size() < 2 || right.size() < 2) return {};
  const Dims result = site.result_dims();
  const Dims batch(result.begin(), result.end() - 2);
  // Against one matrix, a stack is one tall matrix.
  const Value first = right.size() == 2
                          ? site.reshaped(site[0], {1, nir::product({left.begin(), left.end() - 1}), left.back()})
                          : stacked(site, site[0], batch);
  const Value second = stacked(site, site[1], right.size() == 2 ? Dims{} : batch);
  return {site.reshaped(site.emit({first, second, zero_point_for(site, 0), zero_point_for(site, 1)}).front(), result)};
}

Values resize(const Site& site) {
  const bool is_nearest = site.op.as<op::Resize>()->mode == op::Interpolation::nearest;
  const Dims from = dims_of(site[0]);
  const Dims to = site.result_dims();
  if (from.size() != 4 || !certainly_equal(from[0], to[0]) || !certainly_equal(from[1], to[1]) ||
      (!is_nearest && !is_float(element_of(site[0])))) {
    return {};
  }
  Extents scale;
  Extents offset;
  Extents border;
  for (const std::int64_t axis : {2, 3}) {
    const std::optional<meaning::Sampling> found = sampling_for(site, axis, is_nearest);
    if (!found) return {};
    scale.insert(scale.end(), {found->numerator, found->denominator});
    offset.push_back(found->offset);
    border.push_back(
        known_size(((to[axis] - 1) * found->denominator) - ((from[axis] - 1) * found->numerator) + found->offset));
  }
  Values inputs{site.channels_last(site[0])};
  for (const Extents& list : {scale, offset, border}) inputs.push_back(site.out.constant(Tensor::list(list)));
  return {site.channels_first(site.emit(inputs, {{{"mode", is_nearest ? "NEAREST" : "BILINEAR"}}}).front())};
}

}  // namespace nir::tosa::spelling
