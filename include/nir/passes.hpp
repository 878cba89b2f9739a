#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <nir/graph.hpp>

namespace nir {

/// A smaller graph with the same inputs and outputs.
///
/// It folds constants and shapes, unless that would make the model much larger. It removes dead and duplicate nodes,
/// identities and constant branches, and joins chains of reshapes and of transposes. It folds BatchNormalization into
/// Conv or Gemm, and MatMul with Add into Gemm; these two round differently, so a quantized graph is spared them.
/// It does not take two dimensions to be equal because they have one name.
Graph simplify(const Graph& graph);

/// The part that computes the values `to` from the values `from`, which become its inputs. The graph's own inputs stay
/// where they are still needed. An empty `to` stands for the graph's outputs. Throws `Error` for an unknown name.
Graph extract(const Graph& graph, const std::vector<std::string>& from, const std::vector<std::string>& to);

/// One graph that feeds the first one's inputs to both, and has the outputs of both. They correspond by name if both
/// have the same names, and otherwise by position. Equal weights are stored once, and so whatever the two compute alike
/// is one value. The inputs may differ in their float types. They, and the outputs, may differ in dimensions of 1 or by
/// being flat. Throws `Error` if they differ in more.
Graph side_by_side(const Graph& first, const Graph& second);

/// The nodes by operator, those in bodies included, and without inputs and constants.
std::map<std::string, std::int64_t> count_operators(const Graph& graph);

/// The bytes of the constants, those in bodies included.
std::int64_t constant_bytes(const Graph& graph);

struct Agreement {
  int samples = 0;                ///< How many sets of inputs both graphs were run on.
  double largest_difference = 0;  ///< Relative to the largest magnitude in the same output.
  std::string obstacle;           ///< Why there were no samples, if so.
};

/// Runs a graph and its rewritten form on the same seeded inputs. Throws `Error` if an output differs by more than
/// rounding explains, or at all in a quantized graph, or if only the rewritten one fails.
Agreement check_agreement(const Graph& original, const Graph& rewritten);

}  // namespace nir
