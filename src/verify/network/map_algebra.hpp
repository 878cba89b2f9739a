#pragma once

#include <memory>
#include <utility>

#include <nir/network.hpp>

namespace nir::verifier {

/// A map that the fused network can use without a copy of the Network's weights.
using SharedMap = std::shared_ptr<const LinearMap>;

inline SharedMap share(LinearMap map) { return std::make_shared<const LinearMap>(std::move(map)); }

bool is_identity(const LinearMap& map);

/// With the magnitude of each weight.
SharedMap absolute(LinearMap map);

/// Exactly the same map, made sparse if it is dense and mostly zero.
SharedMap without_zeros(const SharedMap& map);

/// Whether `outer * inner` is quick to compute, and about as quick to apply as the two in turn.
bool worth_composing(const LinearMap& outer, const LinearMap& inner);

/// `outer * inner`, each weight being a plain float64 sum of products.
SharedMap compose(const SharedMap& outer, const SharedMap& inner);

/// The same, and sparse however full it is.
SparseMap sparse_product(const LinearMap& outer, const LinearMap& inner);

}  // namespace nir::verifier
