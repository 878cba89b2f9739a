#pragma once

#include <nir/network.hpp>

#include "checker/model.hpp"
#include "checker/rounding.hpp"

namespace nir::recheck {

/// A lower bound on `a f(z) - m z` over a range, for the smooth curve `f` of a neuron. It is minus infinity if the
/// range leaves the curve's domain.
double least_on_curve(const Layer& layer, std::size_t neuron, double a, double m, Range z);

Range values_of_curve(const Layer& layer, std::size_t neuron, Range z);

}  // namespace nir::recheck
