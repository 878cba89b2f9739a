#pragma once

#include <nir/op.hpp>

/// What bounds and proofs are told about a runtime's kernels. No file has these operators.
namespace nir::op {

/// Evaluates to `x`. The runtime may give anything within `radius` of it, which broadcasts to `x`.
struct Noise {
  static constexpr Schema schema{
      .name = "Noise", .signature = "x:T radius:T -> y:T", .where = "T=float32|float64", .domain = structural_domain};
};

/// Evaluates to `value`. Bounds and proofs take `enclosure` in its place, whose noise must cover `value`.
struct Enclosed {
  static constexpr Schema schema{
      .name = "Enclosed", .signature = "value:T enclosure:T -> y:T", .where = "T=tensor", .domain = structural_domain};
};

}  // namespace nir::op
