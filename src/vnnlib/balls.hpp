#pragma once

#include <optional>
#include <span>
#include <vector>

#include <nir/query.hpp>

#include "src/vnnlib/formula.hpp"
#include "src/vnnlib/monomials.hpp"

// Comparisons `sum <= 0` that say that the inputs are in a ball. Each sum is collected.
namespace nir::vnnlib {

/// For positive multiples of the squares of inputs, with linear terms in the same inputs.
std::optional<Ball> as_l2_ball(std::span<const Summand> sum, const Monomials& monomials);

/// For positive multiples of `abs`, each of a different input less a constant. `operands` are those of each `abs`.
std::optional<Ball> as_l1_ball(std::span<const Summand> sum, std::span<const std::vector<Summand>> operands);

/// Adds the box around a ball, or else that the ball is empty.
void add_box_around(const Ball& ball, Formula& formula);

}  // namespace nir::vnnlib
