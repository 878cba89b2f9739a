#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <nir/query.hpp>

namespace nir::vnnlib {

/// An upper bound on `sign * input` that follows from constraints on the inputs alone, by a linear program in exact
/// arithmetic. Nothing if there is none, or once `work` is used up.
std::optional<Number> implied_bound(std::span<const Constraint> constraints, std::uint32_t input, int sign,
                                    std::int64_t& work);

}  // namespace nir::vnnlib
