#pragma once

#include <string_view>

#include <nir/network.hpp>

/// For programs that walk a Network.
namespace nir {

/// The same map in compressed rows, so that one loop serves every kind. No weight is changed, and zeros are left out.
SparseMap to_sparse(const LinearMap& map);

/// Such as "leaky_relu".
std::string_view to_string(Curve curve);

/// "input", "affine", "product", "opaque", or the name of its curve.
std::string_view kind_of(const Layer& layer);

}  // namespace nir
