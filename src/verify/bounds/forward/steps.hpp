#pragma once

#include <span>
#include <vector>

#include "src/verify/bounds/forward/stages.hpp"
#include "src/verify/bounds/forward/zonotope.hpp"

// From the zonotopes of earlier layers, by `LayerId`, to that of the next. One that cannot be found has a value that is
// not finite, or spends the resources.
namespace nir::verifier::forward {

/// A range that is rounded outwards to half the size.
struct ShortRange {
  float lower = 0;
  float upper = 0;
};

/// Rounds outwards.
ShortRange shortened(Interval range);

/// If the sum is rectified, a neuron that is nowhere above zero gets its upper end in place of its form, which the ReLU
/// cannot tell apart. `ranges` gets the true ones.
Zonotope add_up(const Stage& stage, std::size_t size, std::span<const Zonotope> layers, Resources& resources,
                std::vector<ShortRange>& ranges);

Zonotope activate(const layer::Activation& activation, Zonotope arguments, Resources& resources);

Zonotope choose(const Extreme& extreme, std::size_t size, std::span<const Zonotope> layers, Resources& resources);

Zonotope multiply(const layer::Product& product, std::span<const Zonotope> layers, Resources& resources);

/// Gives the error of each neuron a generator of its own.
void name_errors(Zonotope& layer, Resources& resources);

}  // namespace nir::verifier::forward
