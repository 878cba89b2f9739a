#pragma once

#include <cstdint>
#include <vector>

#include <nir/graph.hpp>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {

/// What is done with a node.
enum class Treatment : std::uint8_t {
  skip,             ///< No output needs it, or it is an input.
  known,            ///< The graph has its results already: stored tensors, and integers such as shapes.
  fold_exactly,     ///< See constants.hpp.
  fold_with_error,  ///< See constants.hpp.
  move_constants,   ///< It moves constants that have been rounded.
  move,             ///< It moves elements by constant indices.
  apply_rule,       ///< See rules.hpp.
  opaque,           ///< See opaque.hpp.
};

/// How a graph will be lowered, decided from its operators and types alone.
struct Plan {
  Graph graph;  ///< With functions, and branches whose condition is known, inlined.
  Arithmetic arithmetic = Arithmetic::real;
  std::vector<Treatment> treatments;  ///< By node.
  std::vector<Diagnostic> obstacles;
  std::vector<Diagnostic> opaque_nodes;  ///< Those with which the opaque part begins.
  bool runs_opaque_part_exactly = true;  ///< Whether every kernel gives the evaluator's results for it.
};

Plan make_plan(const Graph& graph, Arithmetic arithmetic = Arithmetic::real);

/// Throws `Error` with the plan's obstacles.
Network lower(const Plan& plan, bool name_every_value = false);

}  // namespace nir::lowering
