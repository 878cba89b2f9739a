#include <algorithm>
#include <cmath>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/tflite/quantization.hpp"
#include "src/tflite/to_ir.hpp"
#include "src/tflite/to_ir/kernel_parts.hpp"

namespace nir::tflite::to_ir {
namespace {

Extents wanted_size(const Use& use) {
  const Extents size = use.integers(1, 2);
  dialect::dims_of(use[0], 4);
  require(std::ranges::min(size) > 0, Fault::value, "the size must be positive, but is {}", to_string(size));
  return size;
}

Values on_channels_first(const Op& op, Value image) {
  dialect::dims_of(image, 4);
  return {dialect::channels_last(node(op, {dialect::channels_first(image)}))};
}

// The operands of SPACE_TO_BATCH_ND and its inverse, for one or two spatial axes.
struct Blocks {
  explicit Blocks(const Use& use) : sizes(use.integers(1)), count(std::ssize(sizes)) {
    require((count == 1 || count == 2) && std::ranges::min(sizes) > 0, Fault::value,
            "a block must have one or two positive sizes, but has {}", to_string(sizes));
    dialect::dims_of(use[0], count + 2);
    // The batch and the channels have none.
    Extents pairs = use.integers(2, 2 * count);
    pairs.insert(pairs.begin(), 2, 0);
    pairs.insert(pairs.end(), 2, 0);
    margins = dialect::checked_pads(pairs);
  }

  Extents sizes;
  std::int64_t count;
  Extents margins;  // as Pad takes them
};

// The step from one position to the next has ten bits of fraction, so its error builds up along the axis.
dialect::Blend blend_in_ten_bits(const Use& use, std::int64_t axis) {
  constexpr std::int64_t one = 1 << 10;
  const ResizedAxis along(use, axis);
  const std::int64_t step = ((one * along.span) + (along.steps / 2)) / along.steps;
  dialect::Blend blend;
  for (std::int64_t i = 0; i < along.to; ++i) {
    const std::int64_t position = (i * step) + (along.has_half_pixels ? (step / 2) - (one / 2) : 0);
    require(position / one < along.from, Fault::unsupported,
            "TFLite's int8 kernel reads past the end of the image when it takes {} pixels to {}, so the result is "
            "undefined",
            along.from, along.to);
    blend.below.push_back(position / one);
    blend.above.push_back(std::min((position + one - 1) / one, along.from - 1));
    blend.weights.push_back(static_cast<double>(std::max<std::int64_t>(position % one, 0)));
  }
  return blend;
}

Value blended_in_ten_bits(const Use& use) {
  const Value rows = dialect::blended(nir::cast(use[0], ElementType::int32), 1, blend_in_ten_bits(use, 1), 1 << 10);
  const Value sums = dialect::blended(rows, 2, blend_in_ten_bits(use, 2), 1 << 10);
  // With the doubling, only the second rounding is left, whose ties go away from zero.
  return rescaled(sums * 2, {Multiplier(0x1p-21)}, dialect::scalar_of(ElementType::int8, 0));
}

dialect::Blend blend_in_floats(const Use& use, std::int64_t axis) {
  const ResizedAxis along(use, axis);
  dialect::Blend blend;
  for (std::int64_t i = 0; i < along.to; ++i) {
    const float half = along.has_half_pixels ? 0.5F : 0;
    const float position = std::fma(static_cast<float>(i) + half, along.step(), -half);
    blend.below.push_back(std::clamp<std::int64_t>(std::llround(std::floor(position)), 0, along.from - 1));
    blend.above.push_back(std::min<std::int64_t>(std::llround(std::ceil(position)), along.from - 1));
    blend.weights.push_back(position - static_cast<float>(blend.below.back()));
  }
  return blend;
}

Value reference_blend(const Corners& at) {
  const Value lower_left = at.lower_left * at.down * at.left;
  const Value left = multiply_add(at.upper_left * at.up, at.left, lower_left);
  const Value most = multiply_add(at.upper_right * at.up, at.right, left);
  return multiply_add(at.lower_right * at.down, at.right, most);
}

}  // namespace

ResizedAxis::ResizedAxis(const Use& use, std::int64_t axis)
    : from(dialect::listed_size(dialect::dims_of(use[0], 4)[axis])),
      to(dialect::listed_size(wanted_size(use)[axis - 1])),
      has_half_pixels(use.options.flag("half_pixel_centers")) {
  require(from > 0, Fault::shape, "an empty image cannot be resized");
  const std::int64_t spared = use.options.flag("align_corners") && to > 1 ? 1 : 0;
  span = from - spared;
  steps = to - spared;
}

Value blended_in_floats(const Use& use, Value (*sum_of)(const Corners&)) {
  const dialect::Blend rows = blend_in_floats(use, 1);
  const dialect::Blend columns = blend_in_floats(use, 2);
  const Value image = nir::cast(use[0], ElementType::float32);
  const Value real = dialect::blended(dialect::blended(image, 1, rows, 1), 2, columns, 1);
  const auto is_short = [](double weight) { return std::fmod(weight, 0x1p-7) == 0; };
  const auto is_exact = [&](const dialect::Blend& blend, std::int64_t axis) {
    return is_short(ResizedAxis(use, axis).step()) && std::ranges::all_of(blend.weights, is_short);
  };
  const Tensor zero = dialect::scalar_of(ElementType::uint8, 0);
  if (is_exact(rows, 1) && is_exact(columns, 2)) return node(op::Quantize{}, {real, Tensor::scalar(1.0F), zero});

  const auto corner = [&](const Extents& ys, const Extents& xs) {
    return nir::gather(nir::gather(image, Tensor::list(ys), 1), Tensor::list(xs), 2);
  };
  const auto weights = [&](const dialect::Blend& blend, Extents shape) {
    shape.front() = std::ssize(blend.weights);
    return image.builder->constant(Tensor::of(shape, blend.weights).as(ElementType::float32));
  };
  Corners at{.upper_left = corner(rows.below, columns.below),
             .upper_right = corner(rows.below, columns.above),
             .lower_left = corner(rows.above, columns.below),
             .lower_right = corner(rows.above, columns.above),
             .down = weights(rows, {0, 1, 1}),
             .right = weights(columns, {0, 1})};
  at.up = 1 - at.down;
  at.left = 1 - at.right;
  const Value exact = node(op::Quantize{}, {sum_of(at), Tensor::scalar(1.0F), zero});
  // A position may be off by a rounding of the axis' size, and the sum by a few of its own. Each meets up to 255 codes.
  const auto sizes = static_cast<double>(ResizedAxis(use, 1).from + ResizedAxis(use, 2).from);
  return enclosed(uncertain(exact), codes_near(real, 0x1p-15 * (sizes + 16), {.scale = 1}, ElementType::uint8));
}

std::vector<double> resize_sources(const dialect::Options& options, bool is_nearest, std::int64_t from,
                                   std::int64_t to) {
  require(from > 0, Fault::shape, "an empty image cannot be resized");
  const bool aligns = options.flag("align_corners");
  const float half = options.flag("half_pixel_centers") ? 0.5F : 0;
  const float scale = aligns && to > 1 ? static_cast<float>(from - 1) / static_cast<float>(to - 1)
                                       : static_cast<float>(from) / static_cast<float>(to);
  std::vector<double> sources;
  for (std::int64_t i = 0; i < to; ++i) {
    const float position = (static_cast<float>(i) + half) * scale;
    const float nearest = aligns ? std::round(position) : std::floor(position);
    sources.push_back(std::clamp<double>(is_nearest ? nearest : position - half, 0, static_cast<double>(from - 1)));
  }
  return sources;
}

Values resize_bilinear(const Use& use) {
  using enum op::ResizeCoordinates;
  const bool aligns = use.options.flag("align_corners");
  const bool centres = use.options.flag("half_pixel_centers");
  require(!aligns || !centres, Fault::attribute, "align_corners and half_pixel_centers exclude each other");
  if (use.result_type() == ElementType::int8) return {blended_in_ten_bits(use)};
  if (use.result_type() == ElementType::uint8) return {blended_in_floats(use, reference_blend)};
  const op::ResizeCoordinates unaligned = centres ? half_pixel : asymmetric;
  const op::Resize resize{.coordinate_transformation_mode = aligns ? align_corners : unaligned,
                          .mode = op::Interpolation::linear};
  const Tensor plane = Tensor::list(wanted_size(use));
  const Value image = dialect::channels_first(use[0]);
  const Value size = concat({node(op::Shape{.end = 2}, {image}), plane});
  return {dialect::channels_last(node(resize, {image, Value{}, Value{}, size}))};
}

// Its float32 positions decide ties, so they are worked out here.
Values resize_nearest(const Use& use) {
  const Extents size = wanted_size(use);
  Value image = use[0];
  for (const std::int64_t axis : {1, 2}) {
    const std::vector<double> sources = resize_sources(
        use.options, true, dialect::listed_size(dialect::dims_of(image)[axis]), dialect::listed_size(size[axis - 1]));
    image = nir::gather(image, Tensor::list(sources).as(ElementType::int64), axis);
  }
  return {image};
}

Values depth_to_space(const Use& use) {
  return on_channels_first(op::DepthToSpace{.blocksize = use.options.integer("block_size")}, use[0]);
}

Values space_to_depth(const Use& use) {
  return on_channels_first(op::SpaceToDepth{.blocksize = use.options.integer("block_size")}, use[0]);
}

Values space_to_batch(const Use& use) {
  const Blocks blocks(use);
  const Tensor filler = holds_codes(use[0]) ? result_zero_point(use) : dialect::scalar_of(use.result_type(), 0);
  const Value padded = node(op::Pad{}, {use[0], Tensor::list(blocks.margins), filler});
  Dims result = dialect::dims_of(padded);
  Dims apart{result.front()};
  for (std::int64_t axis = 0; axis < blocks.count; ++axis) {
    result[axis + 1] = result[axis + 1] / blocks.sizes[axis];
    result.front() = result.front() * blocks.sizes[axis];
    apart.insert(apart.end(), {result[axis + 1], blocks.sizes[axis]});
  }
  apart.push_back(result.back());
  const Extents order = blocks.count == 1 ? Extents{2, 0, 1, 3} : Extents{2, 4, 0, 1, 3, 5};
  return {dialect::reshaped(nir::transpose(dialect::reshaped(padded, apart), order), result)};
}

Values batch_to_space(const Use& use) {
  Blocks blocks(use);
  Dims result = dialect::dims_of(use[0]);
  result.front() = result.front() / nir::product(to_dims(blocks.sizes));
  Dims apart = to_dims(blocks.sizes);
  apart.append_range(result);
  for (std::int64_t axis = 0; axis < blocks.count; ++axis) result[axis + 1] = result[axis + 1] * blocks.sizes[axis];
  const Extents order = blocks.count == 1 ? Extents{1, 2, 0, 3} : Extents{2, 3, 0, 4, 1, 5};
  const Value whole = dialect::reshaped(nir::transpose(dialect::reshaped(use[0], apart), order), result);
  for (std::int64_t& margin : blocks.margins) margin = -margin;
  return {node(op::Pad{}, {whole, Tensor::list(blocks.margins)})};
}

}  // namespace nir::tflite::to_ir
