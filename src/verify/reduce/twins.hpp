#pragma once

#include <optional>

#include <nir/network.hpp>

namespace nir::verifier {

/// Twins are ReLUs whose arguments are equal or opposite. Relaxed apart, they hide that `relu(z) - relu(-z) = z`. Where
/// every reader weighs two twins alike or oppositely, one leaky ReLU stands for both. A layer that is then linear, but
/// for ReLUs that the next layer repeats, loses its activation.
///
/// The result has the same layer ids, and exactly the same outputs over the reals. Nothing if there are no such twins.
std::optional<Network> with_twins_merged(const Network& network);

}  // namespace nir::verifier
