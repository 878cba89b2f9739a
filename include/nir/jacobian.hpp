#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include <nir/bounds.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>

namespace nir {

/// What an output does as one input rises, throughout a region.
enum class Trend : std::uint8_t {
  constant,
  rises,  ///< It never falls.
  falls,  ///< It never rises.
  both,   ///< It was seen to rise at one point and to fall at another.
  unknown,
};

std::string_view to_string(Trend trend);

/// Proved bounds on the derivatives of a network as a real function. At a kink they hold on both sides, and a jump is
/// an infinite slope.
struct Jacobian {
  std::size_t outputs = 0;
  std::size_t inputs = 0;
  Box ranges;   ///< A row for each output.
  Box reached;  ///< The derivatives that were seen at single points.
  /// Between two points of one box, the outputs move by at most so many times as much as the inputs.
  double lipschitz_l2 = std::numeric_limits<double>::infinity();
  double lipschitz_infinity = std::numeric_limits<double>::infinity();

  Trend trend(std::size_t output, std::size_t input) const;
};

/// Over all of a query's boxes, which it splits until the ranges are near what is reached and every trend is known.
/// That goes on until the timeout, or without one for about a second. Throws `Error` for a network that is not real.
Jacobian bound_jacobian(const Network& network, const Query& query, const BoundsOptions& options = {});

}  // namespace nir
