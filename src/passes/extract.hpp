#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/graph.hpp>
#include <nir/tensor.hpp>

namespace nir::passes {

// A value that an extracted graph does not compute. It becomes an input, or else this constant.
struct Cut {
  ValueId value;
  std::string name;
  std::optional<Tensor> constant;
};

// Cuts that make these values inputs, under their own names.
std::vector<Cut> inputs_at(const Graph& graph, std::span<const ValueId> values);

// For each value, whether the outputs depend on it by a path that passes no cut before it.
std::vector<bool> reachable(const Graph& graph, std::span<const Output> outputs,
                            const std::function<bool(ValueId)>& is_cut);

enum class KeptNames : bool {
  all,
  shown,  // Only `Graph::name`, so that messages call even an unnamed value what they call it in the original.
};

// The part of a graph that computes `outputs`. Its inputs are the cuts, and then the graph's own that it still needs.
Graph extract(const Graph& graph, std::span<const Cut> cuts, std::span<const Output> outputs, KeptNames kept);

}  // namespace nir::passes
