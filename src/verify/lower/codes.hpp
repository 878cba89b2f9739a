#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "src/verify/lower/step.hpp"

// What the rules of quantized operators share. A code is a quantized value. Their integer arithmetic is exact, and is
// written with the rules of the float operators. All that float32 or a fixed-point multiplier adds is noise before the
// rounding to a code.
namespace nir::lowering {

/// A tensor that is no value of the graph.
struct Operand {
  Lowered value;
  Extents extents;
};

/// An operator that has a rule, or only moves data, over the reals.
Operand apply(const Step& step, const Op& op, std::vector<Operand> operands);

/// A scale or a zero point for each element of a tensor. A list runs along the axis that `inner_rank` others follow.
/// One that is omitted is zero.
std::vector<double> spread_parameter(const Step& step, std::size_t parameter, const Extents& extents,
                                     std::size_t inner_rank = 0);

/// The one element of a scale. Throws `Error` if it is negative, or so extreme that products of scales could leave
/// float32.
float scale_at(const Step& step, std::size_t parameter);

/// An operand less its zero point.
Operand centred(const Step& step, std::size_t operand, std::size_t zero_point, std::size_t inner_rank = 0);

/// Each element times its factor, or all times one.
Sums scaled(const Step& step, const Operand& operand, std::span<const Real> factors);

/// Rounds sums that are in steps of the result's scale, adds the zero points, and saturates at the result's type. The
/// kernel's own sums may be off by `errors`, of which there is one for all or one for each.
Elements to_codes(const Step& step, Sums steps, std::span<const double> zero_points, std::span<const double> errors);

/// The same for a kernel that works in float32. The few roundings of values that are in the type's range are charged
/// here, and `error` is what it loses besides.
Elements to_codes_in_float32(const Step& step, Sums steps, std::span<const double> zero_points, double error = 0);

/// The results of a quantizer whose operand was dequantized with the same scales, and only moved since. It rounds
/// nothing, and as a second quantizer it would add half a step of noise.
std::optional<Elements> codes_again(const Step& step, std::span<const Real> scales,
                                    std::span<const double> zero_points);

inline constexpr double float32_roundoff = 0x1p-24;

}  // namespace nir::lowering
