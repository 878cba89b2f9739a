#pragma once

#include <vector>

#include <nir/graph.hpp>

namespace nir::review {

// For each value, whether it is the same in every run.
std::vector<bool> fixed_values(const Graph& graph);

// 0 for a shape, or a part of one.
Dim bytes_of(const ValueInfo& value);

// Whether the node has bodies that the model's author wrote. That of an operator of TFLite, TOSA or onnxruntime is
// nir's own account of one kernel.
bool has_own_bodies(const Node& node);

// The same amount, with each symbol standing for one more.
Dim with_larger_symbols(const Dim& amount);

}  // namespace nir::review
