// Convolutions and pools on images whose channels come last.
#include <array>

#include <nir/ops/convolution.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>

#include "nir/contrib/use.hpp"

namespace nir::contrib {
namespace {

Values qlinear_conv(Use& use) {
  const bool is_last = use.flag("channels_last");
  const Value x = use.shaped(0, Dims(use.rank(3, use.rank(0, 4))));
  const Value y =
      node(use.with_other_attributes(op::QLinearConv::schema),
           {is_last ? channels_first(x) : x, use[1], use[2], use[3], use[4], use[5], use[6], use[7], use[8]});
  return {is_last ? channels_last(y) : y};
}

Values nhwc_conv(Use& use) {
  const Value x = channels_first(use.shaped(0, Dims(use.rank(1, 4))));
  return {channels_last(node(use.with_other_attributes(op::Conv::schema), {x, channels_first(use[1]), use[2]}))};
}

Values nhwc_max_pool(Use& use) {
  const Op pool = use.with_other_attributes(op::MaxPool::schema);
  const Value x = use.shaped(0, Dims(pool.as<op::MaxPool>()->kernel_shape.size() + 2));
  return {channels_last(node(pool, {channels_first(x)}))};
}

constexpr std::array convolution_table{
    microsoft("QLinearConv", op::QLinearConv::schema.signature, op::QLinearConv::schema.where, qlinear_conv),
    microsoft("NhwcConv", op::Conv::schema.signature, op::Conv::schema.where, nhwc_conv),
    microsoft("NhwcMaxPool", "x:T -> y:T", "T=byte", nhwc_max_pool),
};

}  // namespace

std::span<const Function> convolution_functions() { return convolution_table; }

}  // namespace nir::contrib
