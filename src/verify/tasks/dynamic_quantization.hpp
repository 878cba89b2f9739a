#pragma once

#include <optional>

#include <nir/graph.hpp>

#include "src/verify/attack/replay.hpp"
#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {

/// If a graph chooses scales as it runs: the float graph that it approximates, whose gradients can lead an attack.
/// Nothing that is proved of that graph holds for this one.
std::optional<Graph> without_dynamic_quantization(const Graph& graph);

/// Descends on that float graph, and runs the model wherever a descent ends. It proves nothing.
VerifyResult attack_through(const Graph& floats, const Query& query, const Runnable& model, const Deadline& deadline);

}  // namespace nir::verifier
