#pragma once

#include <cstddef>
#include <vector>

#include <nir/query.hpp>

#include "src/vnnlib/formula.hpp"

namespace nir::vnnlib {

/// What is left for the boxes and cases to say of the disjunctions that are not multiplied out.
struct Remainder {
  std::vector<Bound> bounds;
  Case constraints;
};

/// Takes from `disjunctions`, which are nodes that every case must meet, those that would make too many cases. They
/// become the query's integers and choices.
Remainder keep_choices(const Formula& formula, std::vector<std::size_t>& disjunctions, Query& query);

}  // namespace nir::vnnlib
