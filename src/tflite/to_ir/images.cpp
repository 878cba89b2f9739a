#include <algorithm>
#include <cmath>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/tflite/quantization.hpp"
#include "src/tflite/to_ir.hpp"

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

}  // namespace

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
  const op::ResizeCoordinates unaligned = centres ? half_pixel : asymmetric;
  const op::Resize resize{.coordinate_transformation_mode = aligns ? align_corners : unaligned,
                          .mode = op::Interpolation::linear};
  const Tensor plane = Tensor::list(wanted_size(use));
  // It blends the codes themselves.
  const Value image = dialect::channels_first(dialect::converted(use[0], ElementType::float32));
  const Value size = concat({node(op::Shape{.end = 2}, {image}), plane});
  const Value resized = dialect::channels_last(node(resize, {image, Value{}, Value{}, size}));
  if (!holds_codes(use[0])) return {resized};
  return {node(op::Quantize{}, {resized, Tensor::scalar(1.0F), dialect::scalar_of(use.result_type(), 0)})};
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
