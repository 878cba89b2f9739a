#pragma once

#include <span>
#include <utility>

#include "checker/domain.hpp"
#include "checker/model.hpp"
#include "checker/reader.hpp"

namespace nir::recheck {

/// One side of a split: the neuron's `z` is in this range.
using Assumption = std::pair<std::size_t, Range>;

/// Reads a Farkas certificate, and says whether it refutes a case under the assumptions. Nothing in it rounds.
bool refutes_exactly(Reader& reader, const Model& model, const Domain& domain, const Case& conjunction,
                     std::span<const Assumption> assumptions);

}  // namespace nir::recheck
