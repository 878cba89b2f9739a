// Where Resize reads its operand. The kernels find that in float32, and from the sizes after rounding.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include <nir/evaluator.hpp>
#include <nir/ops.hpp>

#include "nir/shapes/axes.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

struct Stretch {
  std::size_t axis = 0;
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::optional<float> given_scale;

  float scale() const { return given_scale.value_or(static_cast<float>(to) / static_cast<float>(from)); }
  bool is_whole() const { return !given_scale || *given_scale * static_cast<double>(from) == static_cast<double>(to); }
};

// Those axes that are resized. Nothing if a size or a scale is open, or if float32 cannot count that far.
std::optional<std::vector<Stretch>> stretches_at(const Site& site, const op::Resize& resize) {
  const Shape& from = site.graph.type(site.operand(0)).shape;
  const Shape& to = site.graph.type(site.result()).shape;
  const bool has_sizes = site.operand(3) && site.graph.type(site.operand(3)).size() != 0;
  const Tensor* scales = site.survey.constant(site.operand(2));
  if (!from || !to || (!has_sizes && scales == nullptr)) return {};
  std::vector<Stretch> stretches;
  for (const auto [listed, axis] : std::views::enumerate(axes_or_first(resize.axes, from->size(), from->size()))) {
    const std::optional<float> scale = has_sizes ? std::nullopt : std::optional(scales->values<float>()[listed]);
    if (scale ? scale == 1 : certainly_equal((*from)[axis], (*to)[axis])) continue;
    const std::optional<Extents> sizes = to_extents({(*from)[axis], (*to)[axis]});
    if (!sizes || std::ranges::max(*sizes) > 1 << 22) return {};
    stretches.push_back({.axis = axis, .from = sizes->front(), .to = sizes->back(), .given_scale = scale});
  }
  return stretches;
}

float position_of(const op::Resize& resize, const Stretch& stretch, std::int64_t index) {
  using enum op::ResizeCoordinates;
  const op::ResizeCoordinates mode = resize.coordinate_transformation_mode;
  const auto x = static_cast<float>(index);
  if (stretch.to == 1 && (mode == align_corners || mode == pytorch_half_pixel)) return 0;
  if (mode == align_corners) return x * static_cast<float>(stretch.from - 1) / static_cast<float>(stretch.to - 1);
  if (mode == asymmetric) return x / stretch.scale();
  return ((x + 0.5F) / stretch.scale()) - (mode == tf_half_pixel_for_nn ? 0 : 0.5F);
}

Tensor indices_in_kernel(const op::Resize& resize, const Stretch& stretch) {
  using enum op::NearestMode;
  const bool rounds_up = resize.nearest_mode == ceil || resize.nearest_mode == round_prefer_floor;
  const double shift = resize.nearest_mode == ceil || resize.nearest_mode == floor ? 0 : 0.5;
  Extents indices;
  for (std::int64_t index = 0; index < stretch.to; ++index) {
    const double position = position_of(resize, stretch, index);
    const double nearest = rounds_up ? std::ceil(position - shift) : std::floor(position + shift);
    indices.push_back(static_cast<std::int64_t>(std::clamp(nearest, 0.0, static_cast<double>(stretch.from - 1))));
  }
  return Tensor::list(indices);
}

Tensor indices_as_written(op::Resize resize, const Stretch& stretch) {
  resize.axes.clear();
  std::vector<std::optional<Tensor>> operands(3);
  operands[0] = Tensor::list(Extents(std::from_range, std::views::iota(std::int64_t{0}, stretch.from)));
  if (stretch.given_scale) {
    operands[2] = Tensor::list<float>({*stretch.given_scale});
  } else {
    operands.emplace_back(Tensor::list<std::int64_t>({stretch.to}));
  }
  return evaluate(resize, operands).front();
}

// With such scales every position that lies on a tie is exact.
bool has_whole_scales(const Site& site, const op::Resize& resize) {
  const Tensor* scales = site.survey.constant(site.operand(2));
  if (scales == nullptr || scales->size() == 0) return false;
  const bool is_symmetric = resize.coordinate_transformation_mode == op::ResizeCoordinates::half_pixel_symmetric;
  return std::ranges::all_of(scales->values<float>(), [&](float scale) {
    int exponent = 0;
    return scale >= 1 && (is_symmetric ? std::frexp(scale, &exponent) == 0.5F : scale == std::floor(scale));
  });
}

Patch follow_positions(const Site& site) {
  const auto& resize = *site.node.op.as<op::Resize>();
  if (resize.crops()) return site.refuse("crops by rules of its own, where a size stays the same or is rounded");
  if (has_whole_scales(site, resize) || site.graph.type(site.result()).size() == 0) return {};
  const bool is_nearest = resize.mode == op::Interpolation::nearest;
  const bool aligns = resize.coordinate_transformation_mode == op::ResizeCoordinates::align_corners;
  const bool keeps_ratio = resize.keep_aspect_ratio_policy != op::AspectRatioPolicy::stretch;
  if (!is_nearest && !keeps_ratio && site.operand(3) && site.graph.type(site.operand(3)).size() != 0) return {};
  const std::optional<std::vector<Stretch>> stretches = stretches_at(site, resize);
  if (!stretches) return site.refuse("rounds its positions in a way that depends on its sizes, which are not fixed");
  if (stretches->empty()) return {};
  if (keeps_ratio ||
      (is_nearest && resize.coordinate_transformation_mode == op::ResizeCoordinates::half_pixel_symmetric)) {
    return site.refuse("rounds its positions in float32, which nir does not follow for this mode");
  }
  if (std::ranges::all_of(*stretches, [](const Stretch& stretch) { return stretch.from == stretch.to; })) {
    site.warn("copies the operand, since no size changes, although a scale is not 1");
    return [](const Editor& editor) { return editor.operands().front(); };
  }
  if (is_nearest) {
    const auto agrees = [&](const Stretch& each) {
      return indices_in_kernel(resize, each) == indices_as_written(resize, each);
    };
    if (std::ranges::all_of(*stretches, agrees)) return {};
    site.warn("takes other elements for the nearest, since it rounds its sizes and positions");
    return [&resize, stretches](const Editor& editor) {
      Value result = editor.operands().front();
      for (const Stretch& each : *stretches) {
        result = editor.add(op::Gather{.axis = static_cast<std::int64_t>(each.axis)},
                            {result, editor.constant(indices_in_kernel(resize, each))});
      }
      return result;
    };
  }
  if (!aligns || std::ranges::all_of(*stretches, &Stretch::is_whole)) return {};
  constexpr std::string_view message = "aligns the corners of the sizes after they are rounded";
  if (resize.antialias) return site.refuse_defect(message);
  site.warn(message);
  op::Resize by_sizes = resize;
  by_sizes.axes.assign_range(*stretches | std::views::transform(&Stretch::axis));
  const Tensor sizes = Tensor::list(Extents(std::from_range, *stretches | std::views::transform(&Stretch::to)));
  return [by_sizes, sizes](const Editor& editor) {
    return editor.add(by_sizes, {editor.operands().front(), {}, {}, editor.constant(sizes)});
  };
}

}  // namespace

Rules resize_positions() {
  static constexpr auto rules = std::to_array<Rule>({{&op::Resize::schema, follow_positions}});
  return rules;
}

}  // namespace nir::runtime::ort
