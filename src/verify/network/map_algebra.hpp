#pragma once

#include <nir/network.hpp>

namespace nir::verifier {

/// Exactly the same map, made sparse if it is dense and mostly zero.
LinearMap without_zeros(const LinearMap& map);

/// Whether `outer * inner` is quick to compute, and about as quick to apply as the two in turn.
bool worth_composing(const LinearMap& outer, const LinearMap& inner);

/// `outer * inner`, each weight being a plain float64 sum of products.
LinearMap compose(const LinearMap& outer, LinearMap inner);

/// The same, and sparse however full it is.
SparseMap sparse_product(const LinearMap& outer, const LinearMap& inner);

}  // namespace nir::verifier
