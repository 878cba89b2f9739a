#pragma once

#include <span>

#include "src/verify/lower/rules.hpp"

// Operators that compare each feature with stored numbers, and choose by the results.
namespace nir::lowering {

std::span<const Rule> feature_rules();
std::span<const Rule> forest_rules();

/// Where to compare a value of this type, so that the same values are above it as are above `cut`. It lies halfway
/// between two of them, where neither a box that ends at a threshold nor the verifier's own rounding can blur a tie.
/// It is infinite if every finite value is on one side.
double between_values(double cut, ElementType type);

/// One where an element is above its cut, and zero elsewhere.
Elements above(Assembler& assembler, std::span<const Element> elements, std::span<const double> cuts);

/// Sums of chosen numbers, of which each term may round so many times. That is charged over the reals too: such a sum
/// is the same in a whole part of the region, so a near tie that its rounding decides is no accident.
Elements rounded_sums(const Step& step, Sums sums, std::size_t roundings);

}  // namespace nir::lowering
