#pragma once

#include <cstddef>
#include <span>

#include "src/verify/bounds/relaxation.hpp"

namespace nir::verifier {

/// A block of linear functions on its way back from a layer's `h` to its `z`.
struct Substitution {
  std::size_t width = 1;  ///< From `vectors_for`, and at most `max_block_width`.
  std::span<const Neuron> neurons;
  const Lanes* coefficients = nullptr;
  Lanes* multipliers = nullptr;  ///< May be the coefficients' own block.
  Lanes* constants = nullptr;    ///< Of the functions, which are added to.
  Neuron* kept = nullptr;        ///< Room for the neurons.
};

/// Replaces each neuron's `h` by its lower line where the coefficient is positive, and by its upper one elsewhere.
/// Returns the neurons that get a multiplier other than zero.
std::span<const Neuron> substitute_lines(const Relaxation& relaxation, std::size_t layer,
                                         const Substitution& substitution);

}  // namespace nir::verifier
