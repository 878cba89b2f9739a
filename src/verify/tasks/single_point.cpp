#include "src/verify/tasks/single_point.hpp"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include <nir/evaluator.hpp>

#include "src/passes/inlining.hpp"
#include "src/verify/attack/replay.hpp"
#include "src/verify/bounds/grid.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/proof/point.hpp"
#include "src/verify/proof/verdict.hpp"
#include "src/verify/reduce/quantized/point_runner.hpp"

namespace nir::verifier {

std::optional<std::vector<double>> single_point(const Graph& graph, const Query& query) {
  if (query.regions.size() != 1) return {};
  const std::vector<ElementType> types = input_types(graph);
  if (types.size() != query.regions.front().box.size()) return {};
  std::vector<double> point;
  for (const auto& [range, type] : std::views::zip(query.regions.front().box, types)) {
    const std::optional<Grid::Run> inside = Grid(type).inside(range);
    if (!inside || inside->first != inside->last) return {};
    point.push_back(inside->first);
  }
  return point;
}

std::optional<VerifyResult> decide_single_point(const Graph& graph, const Query& query) {
  const auto is_fixed = [&](ValueId output) { return graph.type(output).extents().has_value(); };
  const std::optional<std::vector<double>> point = single_point(graph, query);
  if (!point || !query.products.empty() || !std::ranges::all_of(graph.output_values(), is_fixed)) return {};
  const std::vector<Case>& cases = query.regions.front().cases;
  VerifyResult result{.arithmetic = Arithmetic::quantized, .points = 1};

  std::vector<double> outputs = flatten(Evaluator(graph).run(to_tensors(graph, *point)));
  if (std::ranges::any_of(cases, [&](const Case& each) { return meets(query, each, *point, outputs); })) {
    result.verdict = Verdict::sat;
    result.witness = {.inputs = *point, .outputs = std::move(outputs)};
    return result;
  }
  PointRunner runner(passes::inline_bodies(graph));
  result.verdict = verdict_at_point(query, *point, [&](const auto& visit) {
    if (runner.is_exact()) return visit(BoxView::of(outputs));
    runner.run(*point, [&](std::span<const double> lower, std::span<const double> upper) { visit({lower, upper}); });
  });
  result.progress.proved_share = 1;
  return is_unsat(result.verdict) ? std::optional(result) : std::nullopt;
}

}  // namespace nir::verifier
