#include "src/dialect/write/take_apart.hpp"

#include <algorithm>
#include <optional>

#include "nir/fault.hpp"
#include "nir/splice.hpp"
#include "src/dialect/write/decompose.hpp"
#include "src/dialect/write/sketch.hpp"

namespace nir::dialect {
namespace {

using Fits = std::function<bool(const Graph&, const Node&)>;

// Parts of parts, and so on. A way may give the same operator in another form, which need not fit either.
constexpr int deepest_part = 5;

std::optional<Values> known_results(Builder& builder, const Graph& graph, const Node& node) {
  if (!std::ranges::all_of(node.outputs, [&](ValueId result) { return graph[result].constant.has_value(); })) return {};
  Values constants;
  for (const ValueId result : node.outputs) constants.push_back(builder.constant(*graph[result].constant));
  return constants;
}

std::optional<Values> fitting_parts(Builder& builder, const Graph& graph, const Node& node, const Values& copies,
                                    const Fits& fits, int depth);

// Throws if a node can be neither kept nor replaced.
Graph wholly_fitting(const Graph& parts, const Fits& fits, int depth) {
  const auto rewrite = [&](Builder& builder, const Graph& graph, const Node& node, const Values& copies) {
    std::optional<Values> replaced = known_results(builder, graph, node);
    if (replaced || fits(graph, node)) return replaced;
    replaced = fitting_parts(builder, graph, node, copies, fits, depth);
    require(replaced.has_value(), Fault::unsupported, "a part does not fit");
    return replaced;
  };
  return rewritten(parts, fold_constants, {.drop_unused = true, .rewrite = rewrite});
}

std::optional<Values> fitting_parts(Builder& builder, const Graph& graph, const Node& node, const Values& copies,
                                    const Fits& fits, int depth) {
  if (depth == deepest_part || !node.bodies.empty()) return {};
  const std::vector<Type> types = result_types(graph, node);
  for (const Decomposition* way : ways_for(node.op, /*with_older_forms=*/true)) {
    Sketch sketch(copies_of(node.inputs, copies));
    std::optional<Graph> parts;
    try {
      const Values results = way->apply({{sketch.stand_ins}, node.op, types});
      if (results.size() == types.size()) parts = wholly_fitting(sketch.finish(results), fits, depth + 1);
    } catch (const Error&) {
      continue;
    }
    if (parts) return builder.splice(*parts, sketch.arguments, {.keep_names = false, .drop_unused = true});
  }
  return {};
}

}  // namespace

Graph taken_apart(const Graph& graph, const Fits& fits) {
  const auto rewrite = [&](Builder& builder, const Graph& owner, const Node& node,
                           const Values& copies) -> std::optional<Values> {
    if (fits(owner, node)) return {};
    const std::optional<Values> constants = known_results(builder, owner, node);
    return constants ? constants : fitting_parts(builder, owner, node, copies, fits, 0);
  };
  return rewritten(graph, fold_constants, {.rewrite = rewrite});
}

}  // namespace nir::dialect
