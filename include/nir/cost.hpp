#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nir/dim.hpp>
#include <nir/graph.hpp>

/// What a graph costs in weights, work and memory, from its types alone. An amount is a formula where sizes are open.
namespace nir {

struct Cost {
  /// The elements of the stored tensors that it reads, also through nodes that no input affects, such as a
  /// DequantizeLinear. A tensor that is shared counts for its first reader.
  std::int64_t parameters = 0;
  std::int64_t parameter_bytes = 0;
  Dim multiply_adds = 0;
  /// The bytes of its results. Shapes, and what no input affects, are no activations.
  Dim activation_bytes = 0;

  Cost& operator+=(const Cost& other);
};

/// One for each of `graph.nodes()`. A node's cost covers its bodies, and an input or a constant has none.
std::vector<Cost> node_costs(const Graph& graph);

/// The most bytes of activations, inputs included, that exist at once when the nodes run in order. As in the evaluator,
/// a value is freed after its last use, a reshape shares its operand's memory, and an elementwise operator or a
/// normalization overwrites an operand that nothing else needs. A kernel's working memory is left out.
/// A formula holds where every open size is at least 1.
Dim peak_activation_bytes(const Graph& graph);

/// How much a decoder's cache of keys and values grows with each token. The cache is the inputs that come back as
/// outputs, longer along one axis. Nothing if the graph has none, or has no attention.
std::optional<Dim> cache_bytes_per_token(const Graph& graph);

/// What `estimate` takes each open size to be.
inline constexpr std::int64_t assumed_size = 128;

/// A number by which to rank amounts, and to find their shares. Nothing if the amount is unknown.
std::optional<double> estimate(const Dim& amount);

/// The module that a node's name places it in, cut to `depth` levels: at depth 2, "/layers.0/mlp/up/MatMul" is in
/// "layers.0/mlp", and "layers.0.mlp.up.MatMul" in "layers.0.mlp". Empty if the name has no hierarchy.
std::string module_of(const std::string& name, int depth);

}  // namespace nir
