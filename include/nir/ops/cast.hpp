#pragma once

#include <cstdint>

#include <nir/op.hpp>

/// Conversions between element types.
namespace nir::op {

/// How a number becomes a float8e8m0, which is a power of two. `nearest` rounds ties up.
BOOST_DEFINE_FIXED_ENUM_CLASS(RoundMode, std::uint8_t, up, down, nearest)

/// Converts each element to the type `to`.
struct Cast {
  static constexpr Schema schema{
      .name = "Cast", .signature = "input:T1 -> output:T2", .where = "T1=tensor T2=tensor", .required = "to"};
  ElementType to = ElementType::float32;
  bool saturate = true;  ///< Whether what is too large for a float8 type becomes its largest value.
  RoundMode round_mode = RoundMode::up;
};
BOOST_DESCRIBE_STRUCT(Cast, (), (to, saturate, round_mode))

/// `Cast` to the element type of the second operand.
struct CastLike {
  static constexpr Schema schema{.name = "CastLike",
                                 .signature = "input:T1 target_type:T2 -> output:T2",
                                 .where = "T1=tensor T2=tensor",
                                 .since = 15};
  bool saturate = true;  ///< Whether what is too large for a float8 type becomes its largest value.
  RoundMode round_mode = RoundMode::up;
};
BOOST_DESCRIBE_STRUCT(CastLike, (), (saturate, round_mode))

/// Reads each element's bits as a type of the same width.
struct BitCast {
  static constexpr Schema schema{.name = "BitCast",
                                 .signature = "input:T1 -> output:T2",
                                 .where = "T1=tensor T2=tensor",
                                 .since = 26,
                                 .required = "to"};
  ElementType to = ElementType::float32;
};
BOOST_DESCRIBE_STRUCT(BitCast, (), (to))

}  // namespace nir::op
