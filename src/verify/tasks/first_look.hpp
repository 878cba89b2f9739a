#pragma once

#include <optional>

#include <nir/verify.hpp>

#include "src/verify/attack/replay.hpp"

namespace nir::verifier {

/// What a large network is asked before it is fused and searched: whether the centre of a region is a counterexample,
/// and then whether one forward pass decides the query. Nothing if the network is small, or if neither does.
std::optional<VerifyResult> take_first_look(const Network& network, const Query& query, const Runnable& model,
                                            const VerifyOptions& options);

}  // namespace nir::verifier
