#pragma once

#include <cstddef>
#include <string_view>

#include <nir/bounds.hpp>
#include <nir/network.hpp>

// Checks of what a caller passes to the public functions. Each throws `Error`.
namespace nir {

void require_well_formed(const LinearMap& map);

/// For so many elements.
void require_parameters(const layer::Activation& activation, std::size_t size);

/// The box has a range that is not empty for each of so many things, such as "input".
void require_ranges(const Box& box, std::size_t size, std::string_view thing);

}  // namespace nir
