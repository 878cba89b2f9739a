#pragma once

#include <cstdint>
#include <vector>

#include <nir/op.hpp>
#include <nir/ops/convolution.hpp>

/// Pools over the spatial dimensions of [batch, channels, spatial...].
namespace nir::op {

/// The largest element of each window, and its flat index in X. Padding never wins.
struct MaxPool {
  static constexpr Schema schema{.name = "MaxPool",
                                 .signature = "X:T -> Y:T Indices?:int64",
                                 .where = "T=float|byte",
                                 .required = "kernel_shape",
                                 .spellings = auto_pad_spellings};
  AutoPad auto_pad = AutoPad::notset;
  bool ceil_mode = false;
  std::vector<std::int64_t> dilations;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> pads;
  bool storage_order = false;  ///< Whether indices count the spatial dimensions in column-major order.
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(MaxPool, (), (auto_pad, ceil_mode, dilations, kernel_shape, pads, storage_order, strides))

/// The mean of each window.
struct AveragePool {
  static constexpr Schema schema{.name = "AveragePool",
                                 .signature = "X:T -> Y:T",
                                 .where = "T=float",
                                 .required = "kernel_shape",
                                 .spellings = auto_pad_spellings};
  AutoPad auto_pad = AutoPad::notset;
  bool ceil_mode = false;
  bool count_include_pad = false;
  std::vector<std::int64_t> dilations;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(AveragePool, (), (auto_pad, ceil_mode, count_include_pad, dilations, kernel_shape, pads, strides))

/// The p-norm of each window.
struct LpPool {
  static constexpr Schema schema{.name = "LpPool",
                                 .signature = "X:T -> Y:T",
                                 .where = "T=float",
                                 .required = "kernel_shape",
                                 .spellings = auto_pad_spellings};
  AutoPad auto_pad = AutoPad::notset;
  bool ceil_mode = false;
  std::vector<std::int64_t> dilations;
  std::vector<std::int64_t> kernel_shape;
  std::int64_t p = 2;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(LpPool, (), (auto_pad, ceil_mode, dilations, kernel_shape, p, pads, strides))

/// The largest element of each channel.
struct GlobalMaxPool {
  static constexpr Schema schema{.name = "GlobalMaxPool", .signature = "X:T -> Y:T", .where = "T=float"};
};

/// The mean of each channel.
struct GlobalAveragePool {
  static constexpr Schema schema{.name = "GlobalAveragePool", .signature = "X:T -> Y:T", .where = "T=float"};
};

/// The p-norm of each channel.
struct GlobalLpPool {
  static constexpr Schema schema{.name = "GlobalLpPool", .signature = "X:T -> Y:T", .where = "T=float"};
  std::int64_t p = 2;
};
BOOST_DESCRIBE_STRUCT(GlobalLpPool, (), (p))

/// Puts each element back where MaxPool found it, with zeros elsewhere.
struct MaxUnpool {
  static constexpr Schema schema{.name = "MaxUnpool",
                                 .signature = "X:T I:int64 output_shape?:int64 -> output:T",
                                 .where = "T=float",
                                 .since = 9,
                                 .required = "kernel_shape"};
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(MaxUnpool, (), (kernel_shape, pads, strides))

}  // namespace nir::op
