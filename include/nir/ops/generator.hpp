#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <nir/op.hpp>

/// Operators that make up their elements, by a formula or at random.
namespace nir::op {

/// A tensor of the given dimensions, filled with the one element of `value`.
struct ConstantOfShape {
  static constexpr Schema schema{
      .name = "ConstantOfShape", .signature = "input:int64 -> output:T2", .where = "T2=tensor", .since = 9};
  std::optional<Tensor> value;  ///< By default, a float32 zero.
};
BOOST_DESCRIBE_STRUCT(ConstantOfShape, (), (value))

/// A matrix shaped as the operand, with ones on the diagonal `k` places above the main one.
struct EyeLike {
  static constexpr Schema schema{
      .name = "EyeLike", .signature = "input:T1 -> output:T2", .where = "T1=number|bool T2=number|bool", .since = 9};
  std::optional<ElementType> dtype;  ///< By default, the operand's.
  std::int64_t k = 0;
};
BOOST_DESCRIBE_STRUCT(EyeLike, (), (dtype, k))

/// start, start + delta, ... up to but without `limit`.
struct Range {
  static constexpr Schema schema{.name = "Range",
                                 .signature = "start:T limit:T delta:T -> output:T",
                                 .where = "T=float|int16|int32|int64",
                                 .since = 11};
  ElementType stash_type = ElementType::float32;
};
BOOST_DESCRIBE_STRUCT(Range, (), (stash_type))

/// Draws from a normal distribution, whose standard deviation is `scale`.
struct RandomNormal {
  static constexpr Schema schema{
      .name = "RandomNormal", .signature = "-> output:T", .where = "T=float", .required = "shape", .is_random = true};
  std::vector<std::int64_t> shape;
  ElementType dtype = ElementType::float32;
  float mean = 0;
  float scale = 1;
  std::optional<float> seed;
};
BOOST_DESCRIBE_STRUCT(RandomNormal, (), (shape, dtype, mean, scale, seed))

/// `RandomNormal` in the shape of the operand.
struct RandomNormalLike {
  static constexpr Schema schema{.name = "RandomNormalLike",
                                 .signature = "input:T1 -> output:T2",
                                 .where = "T1=tensor T2=float",
                                 .is_random = true};
  std::optional<ElementType> dtype;  ///< By default, the operand's.
  float mean = 0;
  float scale = 1;
  std::optional<float> seed;
};
BOOST_DESCRIBE_STRUCT(RandomNormalLike, (), (dtype, mean, scale, seed))

/// Draws evenly from between `low` and `high`.
struct RandomUniform {
  static constexpr Schema schema{
      .name = "RandomUniform", .signature = "-> output:T", .where = "T=float", .required = "shape", .is_random = true};
  std::vector<std::int64_t> shape;
  ElementType dtype = ElementType::float32;
  float low = 0;
  float high = 1;
  std::optional<float> seed;
};
BOOST_DESCRIBE_STRUCT(RandomUniform, (), (shape, dtype, low, high, seed))

/// `RandomUniform` in the shape of the operand.
struct RandomUniformLike {
  static constexpr Schema schema{.name = "RandomUniformLike",
                                 .signature = "input:T1 -> output:T2",
                                 .where = "T1=tensor T2=float",
                                 .is_random = true};
  std::optional<ElementType> dtype;  ///< By default, the operand's.
  float low = 0;
  float high = 1;
  std::optional<float> seed;
};
BOOST_DESCRIBE_STRUCT(RandomUniformLike, (), (dtype, low, high, seed))

/// Draws `sample_size` classes for each row of unnormalized log-probabilities.
struct Multinomial {
  static constexpr Schema schema{.name = "Multinomial",
                                 .signature = "input:T1 -> output:T2",
                                 .where = "T1=float T2=index",
                                 .since = 7,
                                 .is_random = true};
  ElementType dtype = ElementType::int32;
  std::int64_t sample_size = 1;
  std::optional<float> seed;
};
BOOST_DESCRIBE_STRUCT(Multinomial, (), (dtype, sample_size, seed))

/// The identity or, in training mode, zeroes a random `ratio` of the elements and scales up the rest.
struct Dropout {
  static constexpr Schema schema{.name = "Dropout",
                                 .signature = "data:T ratio?:T1 training_mode?:bool -> output:T mask?:bool",
                                 .where = "T=float|float8 T1=float|float8",
                                 .is_random = true};
  std::optional<std::int64_t> seed;
};
BOOST_DESCRIBE_STRUCT(Dropout, (), (seed))

}  // namespace nir::op
