#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <nir/data.hpp>
#include <nir/graph.hpp>

namespace nir {

/// Makes up the graph's inputs. A seed gives the same data on every machine.
///
/// Floats are uniform in [-1, 1]. Integers of 8 bits or fewer cover their range, and wider ones, which tend to be
/// indices or masks, are 0 or 1. A sequence has two items, or one if it is inside another, and an optional is
/// present. `given` has, by position, the inputs to keep. A symbolic dimension has the size that it has there, or else
/// 1. Throws `Error` for an input whose rank or element type is unknown, and for a map or complex numbers.
std::vector<Data> random_inputs(const Graph& graph, std::uint64_t seed,
                                std::span<const std::optional<Data>> given = {});

}  // namespace nir
