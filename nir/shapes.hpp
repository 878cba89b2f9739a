#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <nir/type.hpp>

// Shape arithmetic that the families share.
namespace nir {

// An axis in [-rank, rank), counted from the front. Rejects any other.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);
// The same for several, in their order. Also rejects one that repeats.
std::vector<std::size_t> resolve_axes(std::span<const std::int64_t> axes, std::size_t rank);

// For dimensions that have to be equal: the one that says more, or nothing if they certainly differ.
std::optional<Dim> agree(const Dim& a, const Dim& b);

// NumPy's broadcasting, or nothing if it certainly fails.
std::optional<Dims> broadcast(const Dims& a, const Dims& b);
// Whether `from` may broadcast to `to` without changing it.
bool may_broadcast_to(const Dims& from, const Dims& to);

}  // namespace nir
