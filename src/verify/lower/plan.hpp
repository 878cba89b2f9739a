#pragma once

#include <cstdint>
#include <optional>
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

struct Watched;

/// How a graph will be lowered, decided from its operators and types alone.
struct Plan {
  Graph graph;  ///< With functions, and branches whose condition is known, inlined.
  Arithmetic arithmetic = Arithmetic::real;
  std::vector<Treatment> treatments;  ///< By node.
  std::vector<Diagnostic> obstacles;
  std::vector<Diagnostic> opaque_nodes;  ///< Those with which the opaque part begins.
  /// The first node of that part for which not every kernel gives the evaluator's results.
  std::optional<Diagnostic> inexact_node;
  Watched* watched = nullptr;  ///< If set, the part's runs are trusted, and lowering leaves a watch on them here.
};

Plan make_plan(const Graph& graph, Arithmetic arithmetic = Arithmetic::real);

/// Throws `Error` with the plan's obstacles.
Network lower(const Plan& plan, bool name_every_value = false);

}  // namespace nir::lowering
