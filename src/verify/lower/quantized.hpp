#pragma once

#include <functional>
#include <string>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {

/// Whether an output depends on the codes of something that an input affects. Quantized weights alone do not count.
bool has_quantized_activations(const Graph& graph);

/// Whether an operand of the node is dequantized.
bool has_quantized_operand(const Graph& graph, const Node& node);

/// What a sum of two quantized tensors with these scales may lose, if their zero points are taken off last.
double error_of_adding_codes(double first_scale, double second_scale);

/// The same for an Add of two dequantized tensors, and 0 for any other node.
double error_of_adding_codes(const Graph& graph, const Node& node);

/// Why a node whose rule has `Needs::stored_parameters` cannot take it, or nothing.
std::string objection_to_quantized(const Graph& graph, const Node& node, const std::function<bool(ValueId)>& is_stored);

}  // namespace nir::lowering
