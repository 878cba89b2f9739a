#pragma once

#include <array>
#include <cstddef>

#include "src/verify/network/fused/fused_network.hpp"
#include "src/verify/optimizer/dual/block.hpp"

namespace nir::verifier::dual {

/// The lines among which a neuron's alpha, from 0 to 1, chooses. `Real` is a float, or a Block with one for each lane.
/// A ReLU has only its chord. A curve has three lines below it and three above, for the alphas 0, 1/2 and 1.
/// A factor of a product needs only its range.
template <class Real>
struct Lines {
  static constexpr std::size_t first_above = 3;

  Real lower{};
  Real upper{};
  Real gap{};  ///< How far the lines can be from a ReLU or a curve. Zero if they are exact.
  std::array<Real, 2 * first_above> slopes{};
  std::array<Real, 2 * first_above> intercepts{};
};

constexpr std::size_t line_count(LayerKind kind) {
  return kind == LayerKind::curve ? 2 * Lines<float>::first_above : 1;
}

Lines<float> lines_over(const FusedLayer& layer, Neuron neuron, Interval z);

/// The range of a product's factor, in each lane.
struct FactorRange {
  Block centre;
  Block radius;
};

}  // namespace nir::verifier::dual
