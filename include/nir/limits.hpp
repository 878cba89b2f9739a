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
/// Nodes that reading may add to those of the file, as it expands each call of a function and types loops anew.
inline constexpr std::size_t expanded_nodes = 1'000'000;

/// Bytes inflated from gzip, or read from a pipe. A plain file is mapped, and has no limit.
inline constexpr std::size_t streamed_bytes = std::size_t{1} << 31;

/// Characters of a number in a query, and the size of its exponent.
inline constexpr std::size_t number_digits = 4096;

/// Bits above or below the line of an exact fraction.
inline constexpr std::size_t number_bits = std::size_t{1} << 16;

/// Variables, input ranges and constraints of a query, counted once `and` is multiplied out over `or`.
inline constexpr std::size_t query_entries = std::size_t{1} << 24;

/// Samples along one axis of a bin of RoiAlign.
inline constexpr std::int64_t roi_samples = 65'536;
/// Parts of one length that SplitToSequence makes.
inline constexpr std::int64_t split_parts = 10'000'000;
/// Elements and sparse weights that lowering a graph to a Network handles, all told.
inline constexpr std::size_t lowered_entries = std::size_t{1} << 27;

}  // namespace nir::limits
