#pragma once

#include <span>

#include <nir/network.hpp>

#include "src/verify/network/lanes.hpp"
#include "src/verify/network/vector_products.hpp"

namespace nir::verifier {

/// The operands of interval bound propagation (IBP) through a linear map, as centres and radii. Each has an element for
/// every column or row.
struct BallProduct {
  const double* from_centre = nullptr;
  const double* from_radius = nullptr;
  double* to_centre = nullptr;
  double* to_radius = nullptr;
};

/// Adds `map * from_centre` to `to_centre` and `abs(map) * from_radius` to `to_radius`, in the listed rows. Each is a
/// plain float64 sum of products.
void add_ball_product(const LinearMap& map, std::span<const Neuron> rows, const BallProduct& product);

/// In every row.
void add_ball_product(const LinearMap& map, const BallProduct& product);

/// Adds to each element of `to` an upper bound on its row's L1 norm. A kernel counts whole, even on the padding.
void add_row_norms(const LinearMap& map, std::span<double> to);

/// No row of the layer has more terms other than zero, its bias included.
std::size_t longest_sum(const layer::Affine& affine);

}  // namespace nir::verifier
