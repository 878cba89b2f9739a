#pragma once

#include <functional>
#include <span>
#include <string>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {

/// All have `Needs::stored_parameters`.
std::span<const Rule> quantized_rules();
std::span<const Rule> quantized_product_rules();

/// A part of `quantized_rules`.
std::span<const Rule> quantized_microsoft_rules();

/// Whether an output depends on the codes of something that an input affects. Quantized weights alone do not count.
bool is_quantized(const Graph& graph);

/// Why a node that has one of those rules cannot take it, or nothing.
std::string objection_to_quantized(const Graph& graph, const Node& node, const std::function<bool(ValueId)>& is_stored);

}  // namespace nir::lowering
