#pragma once

#include "src/dialect/dialect.hpp"

// TFLite's operators, built in the IR. Integers follow its reference kernels, to the bit.
namespace nir::tflite::to_ir {

using dialect::Use;

// to_ir/products.cpp
// The convolutions and the matrix products.
Values weighted_sums(const Use& use);
Values average_pool(const Use& use);
Values l2_pool(const Use& use);
Values max_pool(const Use& use);

// to_ir/arithmetic.cpp
Values sum_or_difference(const Use& use);
Values product(const Use& use);
Values floor_division(const Use& use);
Values remainder(const Use& use);
Values sum_of_all(const Use& use);
Values squared_difference(const Use& use);
Values comparison(const Use& use);
// The row's IR operator on floats or on plain integers, under a fused activation.
Values plain_arithmetic(const Use& use);
Values not_equal(const Use& use);
Values select(const Use& use);
Values square(const Use& use);
Values absolute(const Use& use);
Values clamp(const Use& use);
Values leaky_relu(const Use& use);
Values prelu(const Use& use);
Values reduction(const Use& use);
Values position_of_extreme(const Use& use);
Values cumulative_sum(const Use& use);
Values top_k(const Use& use);
Values quantize(const Use& use);
Values dequantize(const Use& use);
Values cast(const Use& use);

// to_ir/curves.cpp
Values curve(const Use& use);
Values gelu(const Use& use);
Values hard_swish(const Use& use);
Values reciprocal_root(const Use& use);

// to_ir/normalization.cpp
Values softmax(const Use& use);
Values log_softmax(const Use& use);
Values l2_normalization(const Use& use);

// to_ir/recurrent.cpp
Values lstm(const Use& use);
Values lstm_over_time(const Use& use);
Values svdf(const Use& use);

// to_ir/movement.cpp
Values copy(const Use& use);
Values shape(const Use& use);
Values reshape(const Use& use);
Values squeeze(const Use& use);
Values expand_dims(const Use& use);
Values tile(const Use& use);
Values broadcast(const Use& use);
Values fill(const Use& use);
Values zeros_like(const Use& use);
Values range(const Use& use);
Values one_hot(const Use& use);
Values transpose(const Use& use);
Values reverse(const Use& use);
Values concatenation(const Use& use);
Values pack(const Use& use);
Values unpack(const Use& use);
Values split(const Use& use);
Values split_by_sizes(const Use& use);
Values pad(const Use& use);
Values mirror_pad(const Use& use);
Values slice(const Use& use);
Values strided_slice(const Use& use);
Values gather(const Use& use);
Values gather_by_coordinates(const Use& use);
Values embedding(const Use& use);

// to_ir/images.cpp
Values resize_bilinear(const Use& use);
Values resize_nearest(const Use& use);
Values depth_to_space(const Use& use);
Values space_to_depth(const Use& use);
Values space_to_batch(const Use& use);
Values batch_to_space(const Use& use);
// Where each of `to` positions lies among `from`, as a resize with these options has it.
std::vector<double> resize_sources(const dialect::Options& options, bool is_nearest, std::int64_t from,
                                   std::int64_t to);

}  // namespace nir::tflite::to_ir
