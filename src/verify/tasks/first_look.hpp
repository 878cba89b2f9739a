#pragma once

#include <optional>

#include <nir/verify.hpp>

#include "src/verify/attack/replay.hpp"
#include "src/verify/bounds/forward/pass.hpp"

namespace nir::verifier {

/// What a large network is asked before it is fused and searched: whether the centre of a region is a counterexample,
/// and then whether one forward pass decides the query. Nothing if the network is small, or if neither does.
/// `ranges` then gets what the pass has proved of the whole query, if anything.
std::optional<VerifyResult> take_first_look(const Network& network, const Query& query, const Runnable& model,
                                            const VerifyOptions& options, forward::LayerRanges& ranges);

}  // namespace nir::verifier
