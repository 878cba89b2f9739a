#pragma once

#include <array>

#include <nir/bounds.hpp>
#include <nir/network.hpp>

namespace nir::test {

/// The greatest value that the lesser of two outputs takes over a box of two inputs. It enumerates every activation
/// pattern by cutting the box into the polygons on which the network is linear, and shares no method with the verifier.
double greatest_minimum(const Network& network, const Box& box, std::array<std::size_t, 2> outputs);

}  // namespace nir::test
