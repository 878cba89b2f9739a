// The NCHWc operators. Their images have the dimensions [batch, channels, height, width], but their elements lie in
// the order of [batch, channels / block, height, width, block].
#include <array>
#include <string>

#include <nir/ops/convolution.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/resampling.hpp>

#include "nir/contrib/use.hpp"

namespace nir::contrib {
namespace {

Value shaped_as(Value x, Value image) {
  return reshaped(x, {extent(image, 0), extent(image, 1), extent(image, 2), extent(image, 3)});
}

Value from_blocks(const Use& use, std::size_t operand) {
  const std::int64_t block = use.channel_block();
  require(use.dim(operand, 1).number().value_or(0) % block == 0, Fault::unsupported,
          "the channels of {} do not divide into blocks of {}", use.type(operand), block);
  const Value x = use.shaped(operand, Dims(4));
  const Value blocks = reshaped(x, {extent(x, 0), extent(x, 1) / block, extent(x, 2), extent(x, 3), block});
  return shaped_as(transpose(blocks, {0, 1, 4, 2, 3}), x);
}

Value to_blocks(const Use& use, Value x) {
  const std::int64_t block = use.channel_block();
  const Value blocks = reshaped(x, {extent(x, 0), extent(x, 1) / block, block, extent(x, 2), extent(x, 3)});
  return shaped_as(transpose(blocks, {0, 1, 3, 4, 2}), x);
}

Values reorder_input(Use& use) {
  const std::int64_t block = use.channel_block();
  Value x = use.shaped(0, Dims(4));
  if (use.flag("channels_last")) x = channels_first(x);
  const Value missing = ((extent(x, 1) + (block - 1)) / block * block) - extent(x, 1);
  return {to_blocks(use, concat({x, zeros(x, {extent(x, 0), missing, extent(x, 2), extent(x, 3)})}, 1))};
}

Values reorder_output(Use& use) {
  const std::int64_t channels = use.count("channels");
  require(!certainly_less(use.dim(0, 1), channels), Fault::shape, "{} has fewer than {} channels", use.type(0),
          channels);
  const Value x = sliced(from_blocks(use, 0), 1, 0, channels);
  return {use.flag("channels_last") ? channels_last(x) : x};
}

// Filters always come in blocks, and their channels do if there are enough.
Values conv(Use& use) {
  const std::int64_t block = use.channel_block();
  const std::optional<std::int64_t> depth = use.dim(1, 1).number();
  require(depth.has_value(), Fault::unsupported, "the channels of its weights must be known, but they are {}",
          use.type(1));
  const Op convolution = use.with_other_attributes(op::microsoft::FusedConv::schema);
  const Value stored = use.shaped(1, Dims(4));
  const std::int64_t inner = *depth >= block ? block : 1;
  const Value blocks = reshaped(stored, {extent(stored, 0) / block, extent(stored, 1) / inner, extent(stored, 2),
                                         extent(stored, 3), inner, block});
  const Value weights = shaped_as(transpose(blocks, {0, 5, 1, 4, 2, 3}), stored);
  const bool takes_plain_image = inner == 1 && convolution.as<op::microsoft::FusedConv>()->group == 1;
  const Value x = takes_plain_image ? use.shaped(0, Dims(4)) : from_blocks(use, 0);
  return {to_blocks(use, node(convolution, {x, weights, use[2], use.has(3) ? from_blocks(use, 3) : Value()}))};
}

template <class Pool>
Values pool(Use& use) {
  return {to_blocks(use, node(use.with_other_attributes(Pool::schema), {from_blocks(use, 0)}))};
}

Values upsample(Use& use) {
  const Extents scales = use.take<Extents>("scales").value_or(Extents());
  require(scales.size() == 4 && scales[0] == 1 && scales[1] == 1 && scales[2] >= 1 && scales[3] >= 1, Fault::attribute,
          "scales must be 1, 1 and two positive integers, but is {}", to_string(scales));
  const std::array<Attribute, 3> attributes{{
      {.name = "mode", .value = use.take<std::string>("mode").value_or("nearest")},
      {.name = "coordinate_transformation_mode",
       .value = use.take<std::string>("coordinate_transformation_mode").value_or("asymmetric")},
      {.name = "nearest_mode", .value = std::string("floor")},
  }};
  const Tensor factors = Tensor::list(scales).as(ElementType::float32);
  return {to_blocks(use, node(Op::make(op::Resize::schema, attributes), {from_blocks(use, 0), Value(), factors}))};
}

constexpr Function nchwc(std::string_view name, Values (*build)(Use&), std::string_view signature = "X:T -> Y:T") {
  return {.schema = {.name = name, .signature = signature, .where = "T=float32", .domain = nchwc_domain},
          .build = build};
}

constexpr std::array block_table{
    nchwc("AveragePool", pool<op::AveragePool>),
    nchwc("Conv", conv, "X:T W:T B?:T Sum?:T -> Y:T"),
    nchwc("GlobalAveragePool", pool<op::GlobalAveragePool>),
    nchwc("GlobalMaxPool", pool<op::GlobalMaxPool>),
    nchwc("MaxPool", pool<op::MaxPool>),
    nchwc("ReorderInput", reorder_input),
    nchwc("ReorderOutput", reorder_output),
    nchwc("Upsample", upsample),
};

}  // namespace

std::span<const Function> block_functions() { return block_table; }

}  // namespace nir::contrib
