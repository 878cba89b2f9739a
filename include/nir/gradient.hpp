#pragma once

#include <span>
#include <vector>

#include <nir/network.hpp>

namespace nir {

/// The derivative of `sum(weights[i] * output[i])` by each input, at a point and in float64. At a bend it is that of
/// one side, and a step counts as flat. Throws `Error` if a size is wrong, or if it would pass through an opaque layer.
std::vector<double> gradient(const Network& network, std::span<const double> point, std::span<const double> weights);

}  // namespace nir
