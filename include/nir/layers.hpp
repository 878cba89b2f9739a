#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <nir/network.hpp>

/// For programs that walk a Network.
namespace nir {

/// The same map in compressed rows, so that one loop serves every kind. No weight is changed, and zeros are left out.
SparseMap to_sparse(const LinearMap& map);

/// `map * vector` and `transpose(map) * vector`, as plain float64 sums. They throw `Error` if the sizes do not fit.
std::vector<double> multiply(const LinearMap& map, std::span<const double> vector);
std::vector<double> multiply_transposed(const LinearMap& map, std::span<const double> vector);

/// Such as "leaky_relu".
std::string_view to_string(Curve curve);

/// "input", "affine", "product", "opaque", or the name of its curve.
std::string_view kind_of(const Layer& layer);

}  // namespace nir
