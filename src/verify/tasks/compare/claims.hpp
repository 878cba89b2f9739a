#pragma once

#include <cstddef>

#include <nir/bounds.hpp>
#include <nir/query.hpp>

// Queries about two models side by side, whose outputs are the first one's and then the second one's.
namespace nir::verifier {

/// Asks for a difference above the limit. `differences` has proved ranges of the first's outputs less the second's,
/// and the elements that they settle are left out. Nothing is left of the regions if they settle all.
Query exceeding(const Query& region, const Box& differences, const Number& limit);

/// Asks for different top classes. `scores` has proved ranges of all the outputs, which rule some classes out.
/// Throws `Error` if too many are left.
Query changing_class(const Query& region, const Box& scores);

/// Of one model alone: asks for an output that is further than the limit from some value in its range of `constants`.
Query exceeding_constants(const Box& inputs, const Box& constants, const Number& limit);

/// Of one model alone: asks for another top class.
Query leaving_class(const Box& inputs, std::size_t classes, std::size_t top);

}  // namespace nir::verifier
