#pragma once

#include <cstddef>
#include <cstring>

#include "src/vectors/vector.hpp"
#include "src/verify/network/lanes.hpp"

// For loops that read blocks as plain arrays, in the widest vectors of the machine.
namespace nir::verifier {

/// Combines all lanes by halves, where `combine(left, right)` changes `left`.
template <class Real, std::size_t Bytes>
Real fold(const VectorOf<Real, Bytes>& lanes, auto&& combine) {
  if constexpr (Bytes == 2 * sizeof(Real)) {
    Real left = lanes[0];
    combine(left, lanes[1]);
    return left;
  } else {
    VectorOf<Real, Bytes / 2> low;
    VectorOf<Real, Bytes / 2> high;
    std::memcpy(&low, &lanes, sizeof low);
    std::memcpy(&high, reinterpret_cast<const std::byte*>(&lanes) + sizeof low, sizeof high);
    combine(low, high);
    return fold<Real, Bytes / 2>(low, combine);
  }
}

}  // namespace nir::verifier
