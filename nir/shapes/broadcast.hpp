#pragma once

#include <optional>

#include <nir/type.hpp>

namespace nir {

// For dimensions that have to be equal: the one that says more, or nothing if they certainly differ.
std::optional<Dim> agree(const Dim& a, const Dim& b);

// NumPy's broadcasting, or nothing if it certainly fails.
std::optional<Dims> broadcast(const Dims& a, const Dims& b);
// Whether `from` may broadcast to `to` without changing it.
bool may_broadcast_to(const Dims& from, const Dims& to);

}  // namespace nir
