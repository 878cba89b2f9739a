#pragma once

#include <cstddef>
#include <cstdint>

/// Past one of these nir refuses, with the code "limit-exceeded" and the limit's name.
namespace nir::limits {

/// Dimensions of one tensor.
inline constexpr std::size_t rank = 64;
/// Bytes of one tensor in memory.
inline constexpr std::int64_t tensor_bytes = std::int64_t{16} << 30;
/// Nodes of one graph, with all of its bodies.
inline constexpr std::size_t nodes = 10'000'000;
/// Bodies within bodies: branches, loops and functions.
inline constexpr std::size_t nesting = 64;
/// Elements of a tensor that is computed while a graph is built. A larger one is left to the evaluator.
inline constexpr std::int64_t folded_elements = 256;

}  // namespace nir::limits
