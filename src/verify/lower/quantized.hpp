#pragma once

#include <functional>
#include <string>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {

/// Whether an output depends on the codes of something that an input affects. Quantized weights alone do not count.
bool has_quantized_activations(const Graph& graph);

/// Why a node whose rule has `Needs::stored_parameters` cannot take it, or nothing.
std::string objection_to_quantized(const Graph& graph, const Node& node, const std::function<bool(ValueId)>& is_stored);

}  // namespace nir::lowering
