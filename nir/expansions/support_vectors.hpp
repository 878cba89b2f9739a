#pragma once

#include <cstdint>

#include <nir/op.hpp>

// The parts of a support vector machine that no operator of the standard computes well.
namespace nir::op {

// From each row of `X` to each row of `vectors`.
struct SquaredDistances {
  static constexpr Schema schema{
      .name = "SquaredDistances", .signature = "X:float32 vectors:float32 -> Y:float32", .domain = structural_domain};
};

// Each class's probability, from that of the first of each pair of classes to beat the second. This is the second
// method of Wu, Lin and Weng (2004), which stops iterating as libsvm does.
struct PairwiseCoupling {
  static constexpr Schema schema{
      .name = "PairwiseCoupling", .signature = "pairs:float32 -> Y:float32", .domain = structural_domain};
  std::int64_t classes = 2;
};
BOOST_DESCRIBE_STRUCT(PairwiseCoupling, (), (classes))

}  // namespace nir::op
