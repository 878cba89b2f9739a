#pragma once

#include "src/runtime/onnxruntime/patch.hpp"

// All that is known of onnxruntime, in the order in which it is applied. docs/internals/onnxruntime.md goes through
// its optimizer's passes.
namespace nir::runtime::ort {

// Where a kernel departs from the specification, with the optimizer on or off.
Rules kernel_departures();
Rules pool_departures();
Rules resize_positions();
Rules integer_resizes();

// What the optimizer is certain to change. Like those above, these patches are for the run and its enclosure alike,
// and a rule that is in doubt refuses the node.
Rules float_defects();
Rules pad_merges();
Rules quantizer_merges();
Rules unsigned_copies();

// What it may change. These rules look past whatever it might remove, and patch the enclosure with noise that covers
// both outcomes.
Rules quantizer_allowances();
Rules product_allowances();
Rules weights_only_allowances();
Rules softmax_allowances();
Rules elementwise_allowances();
Rules resize_allowances();
Rules pool_allowances();
Rules rounded_constants();

// The optimizer's passes over quantized groups, for the run alone. Where they guess wrong, the enclosure still holds.
Rules gemm_fusions();
Rules backward_propagation();
Rules forward_propagation();
Rules weight_quantization();
Rules limit_removals();
Rules unsigned_conversions();
Rules group_fusions();
Rules weights_only_fusions();
Rules softmax_fusions();
Rules pools_in_blocks();

// Whether those passes leave out something that may decide how the node is rounded.
bool is_hard_to_foresee(const Survey& survey, const Node& node);

// Without the nodes that do nothing, and with what follows from weights alone computed, apart from their dequantizers.
Graph without_idle_nodes(const Graph& graph);
Graph with_weights_folded(const Graph& graph);

}  // namespace nir::runtime::ort
