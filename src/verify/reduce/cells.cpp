#include "src/verify/reduce/cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <utility>

#include <nir/builder.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/ml_features.hpp>

#include "nir/expansions/forest.hpp"
#include "nir/splice.hpp"
#include "src/passes/survey.hpp"
#include "src/verify/bounds/grid.hpp"
#include "src/verify/lower/cuts.hpp"
#include "src/verify/lower/unfolding.hpp"
#include "src/verify/reduce/restate.hpp"

namespace nir::verifier {
namespace {

using Cuts = std::vector<double>;

/// Every float type holds its values, and the halves between them.
constexpr ElementType cell_type = ElementType::int16;

bool has_trees(const Node& node) {
  return node.op.is<op::Forest>() || node.op.is<op::ml::TreeEnsemble>() ||
         node.op.is<op::ml::TreeEnsembleRegressor>() || node.op.is<op::ml::TreeEnsembleClassifier>();
}

/// Whether the result has the first operand's numbers, in their order.
bool hands_on(const Graph& graph, const Node& node) {
  if (const auto* imputer = node.op.as<op::ml::Imputer>()) return std::isnan(imputer->replaced_value_float);
  if (node.op.is<op::Cast>()) return graph.type(node.inputs[0]).element == graph.type(node.outputs[0]).element;
  return passes::only_reshapes(node.op);
}

/// The forests that take the one input as a row of features. None if an output depends on it in any other way.
std::vector<const Node*> only_readers(const Graph& graph) {
  std::vector<bool> is_raw(graph.values().size());
  is_raw[graph.inputs().front().index] = true;
  const auto raw = [&](ValueId value) -> bool { return is_raw[value.index]; };
  std::vector<const Node*> forests;
  for (const auto& [node, is_needed] : std::views::zip(graph.nodes(), graph.needed_for(graph.output_values()))) {
    if (!is_needed || std::ranges::none_of(node.uses(), raw)) continue;
    if (node.op.is<op::Forest>() && graph.type(node.outputs[0]).size() == node.op.as<op::Forest>()->target_count) {
      forests.push_back(&node);
    } else if (hands_on(graph, node)) {
      is_raw[node.outputs[0].index] = true;
    } else {
      return {};
    }
  }
  if (std::ranges::any_of(graph.output_values(), raw)) forests.clear();
  return forests;
}

/// Calls `visit(feature, cut)` with a reference to each cut, which it may change, and returns them all.
Tensor visit_cuts(const op::Forest& forest, ElementType type, const auto& visit) {
  std::vector<double> cuts = forest.cuts.to_reals();
  for (std::size_t branch = 0; branch < forest.features.size(); ++branch) {
    for (std::int64_t i = forest.cut_starts[branch]; i < forest.cut_starts[branch + 1]; ++i) {
      cuts[i] = lowering::between_values(cuts[i], type);
      visit(forest.features[branch], cuts[i]);
    }
  }
  return Tensor::list(cuts);
}

double cell_of(const Cuts& cuts, double number) {
  return static_cast<double>(std::ranges::lower_bound(cuts, number) - cuts.begin());
}

/// By feature, around all the regions.
std::vector<Grid::Run> hull_of_boxes(const Query& query) {
  constexpr double far = std::numeric_limits<double>::infinity();
  std::vector<Grid::Run> hull(query.input_size(), {.first = far, .last = -far});
  for (const Region& region : query.regions) {
    for (std::size_t i = 0; i < hull.size(); ++i) {
      hull[i].first = std::min(hull[i].first, region.box[i].lower.rounded_down());
      hull[i].last = std::max(hull[i].last, region.box[i].upper.rounded_up());
    }
  }
  return hull;
}

/// A guess, which takes the last outputs to rise with the targets.
std::vector<std::int64_t> leanings_for(const Query& query, std::int64_t targets) {
  const std::int64_t first = static_cast<std::int64_t>(query.output_size()) - targets;
  if (first < 0) return {};
  std::vector<std::int64_t> leanings(targets);
  for (const Constraint& constraint : query.constraints) {
    for (const Term& term : constraint.outputs) {
      if (std::cmp_greater_equal(term.index, first)) leanings.at(term.index - first) -= term.coefficient.sign();
    }
  }
  return leanings;
}

/// Within the hull it gives on cells what the forest gives on their numbers.
op::Forest on_cells(op::Forest forest, ElementType type, const Cells& cells, std::span<const Grid::Run> hull) {
  forest.cuts = visit_cuts(forest, type, [&](std::int64_t feature, double& cut) {
    constexpr double far = std::numeric_limits<double>::infinity();
    if (cut < hull[feature].first) {
      cut = -far;
    } else {
      cut = cut < hull[feature].last ? cell_of(cells.cuts[feature], cut) + 0.5 : far;
    }
  });
  forest.leanings = leanings_for(cells.query, forest.target_count);
  return forest;
}

Graph graph_on_cells(const Graph& graph, std::span<const Node* const> forests, const Cells& cells,
                     std::span<const Grid::Run> hull) {
  const Type& type = graph.type(graph.inputs().front());
  const auto recut = [&](Builder& scope, const Graph& /*owner*/, const Node& node, const Values& copies) {
    if (!std::ranges::contains(forests, &node)) return std::optional<Values>();
    const op::Forest forest = on_cells(*node.op.as<op::Forest>(), type.element, cells, hull);
    return std::optional(scope.add_node(forest, copies_of(node.inputs, copies), {.name = node.name}));
  };
  Builder builder;
  const Value input = builder.input("the cells of the features", Type::tensor(cell_type, type.shape));
  const Value numbers = builder.add(op::Cast{.to = type.element}, {input});
  const Values results = builder.splice(graph, {numbers}, {.drop_unused = true, .rewrite = recut});
  for (const auto& [output, result] : std::views::zip(graph.outputs(), results)) builder.output(output.name, result);
  return builder.finish();
}

/// The inputs of the region that are nearest to these cells.
Witness placed_in(const Region& region, const Cells& cells, Witness witness, const Runnable& model) {
  for (std::size_t i = 0; i < region.box.size(); ++i) {
    const Grid grid(model.input_types[i]);
    const auto cell = static_cast<std::size_t>(witness.inputs[i]);
    const double top = cell < cells.cuts[i].size() ? grid.at_or_below(cells.cuts[i][cell]) : grid.highest();
    const std::optional<Grid::Run> inside = grid.inside(region.box[i]);
    if (!inside) witness.nearest_inputs.push_back(i);
    witness.inputs[i] =
        inside ? std::clamp(top, inside->first, inside->last) : grid.nearest(region.box[i].lower.rounded_down());
  }
  witness.outputs = model.run(witness.inputs);
  return witness;
}

}  // namespace

std::optional<Cells> in_cells(const Graph& graph, const Query& query) {
  const auto has_inputs = [](const Constraint& constraint) { return !constraint.inputs.empty(); };
  if (graph.inputs().size() != 1 || std::ranges::none_of(graph.nodes(), has_trees) || query.regions.empty() ||
      !query.products.empty() || std::ranges::any_of(query.constraints, has_inputs)) {
    return {};
  }
  const ElementType type = graph.type(graph.inputs().front()).element;
  if (type != ElementType::float32 && type != ElementType::float64) return {};
  const Graph flat = lowering::unfolded(graph);
  const std::vector<const Node*> forests = only_readers(flat);
  const std::vector<Grid::Run> hull = hull_of_boxes(query);
  const auto overflows = [&](const Grid::Run& run) { return std::max(-run.first, run.last) > Grid(type).highest(); };
  if (forests.empty() || std::ranges::any_of(hull, overflows)) return {};

  Cells cells{.query = query, .cuts = std::vector<Cuts>(hull.size())};
  for (const Node* node : forests) {
    visit_cuts(*node->op.as<op::Forest>(), type, [&](std::int64_t feature, double cut) {
      if (cut >= hull[feature].first && cut < hull[feature].last) cells.cuts[feature].push_back(cut);
    });
  }
  for (Cuts& cuts : cells.cuts) {
    std::ranges::sort(cuts);
    cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
    if (static_cast<double>(cuts.size()) > Grid(cell_type).highest()) return {};
  }
  for (Region& region : cells.query.regions) {
    for (auto [range, cuts] : std::views::zip(region.box, cells.cuts)) {
      range = {.lower = Number(cell_of(cuts, range.lower.rounded_down())),
               .upper = Number(cell_of(cuts, range.upper.rounded_up()))};
    }
  }
  for (QueryTensor& input : cells.query.inputs) input.element_type = "real";
  cells.query.computed_bounds.clear();
  cells.graph = graph_on_cells(flat, forests, cells, hull);
  return cells;
}

std::optional<VerifyResult> carry_back(VerifyResult result, const Cells& cells, const Query& original,
                                       const Runnable& model) {
  if (result.proof) result.why_no_proof = "a proof file has no step for the thresholds of trees";
  result.proof.reset();
  if (!result.witness) return result;
  for (const Region& region : original.regions) {
    Witness witness = placed_in(region, cells, *result.witness, model);
    const Query alone{.constraints = original.constraints, .regions = {region}};
    if (!holds_exactly(alone, witness)) continue;
    result.witness = std::move(witness);
    return result;
  }
  return {};
}

}  // namespace nir::verifier
