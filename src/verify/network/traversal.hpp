#pragma once

#include <span>
#include <vector>

#include <nir/network.hpp>

// Passes through the layers that a Network's output depends on.
namespace nir::verifier {

/// For each layer, the last one that reads it. Zero if the output does not depend on it, and past the end for the
/// output.
std::vector<LayerId> last_readers(const Network& network);

/// As `Network::evaluate`, but it keeps no layer longer than it must.
std::vector<double> outputs_at(const Network& network, std::span<const double> point);

/// About what a process holds for a model: its tensors, this Network, and the fused form of that.
std::size_t bytes_held_for(const Network& network);

bool has_opaque_layer(const Network& network);

/// Whether every weight, bias and parameter is.
bool is_finite(const Network& network);

}  // namespace nir::verifier
