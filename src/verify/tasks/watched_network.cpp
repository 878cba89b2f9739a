#include "src/verify/tasks/watched_network.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <variant>
#include <vector>

#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/lower/run_watch.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/proof/verdict.hpp"

namespace nir::verifier {
namespace {

Network lower_watched(const Graph& graph, const LowerOptions& options, lowering::Watched& watched) {
  lowering::Plan plan = lowering::make_plan(graph, options.arithmetic);
  plan.watched = &watched;
  return lowering::lower(plan, options.name_every_value);
}

}  // namespace

WatchedNetwork::WatchedNetwork(const Graph& graph, const LowerOptions& options)
    : network_(lower_watched(graph, options, watched_)) {}

std::optional<Diagnostic> WatchedNetwork::lost_precision(std::span<const double> sizes) const {
  if (!watched_.watch) return {};
  std::vector limits(network_.output_size(), infinity);
  for (const auto& [output, first] : watched_.first_results) {
    const Layer::Value& value = network_.output_values()[output];
    for (std::size_t i = 0; i < value.size(); ++i) {
      limits[first + i] = std::min(limits[first + i], ordinary_noise * sizes[value.offset + i]);
    }
  }
  return watched_.watch->find_excess(limits).transform([](const lowering::InexactNode& found) {
    return Diagnostic{
        .severity = Severity::warning,
        .code = "precision-lost",
        .node = found.owner->label(*found.node),
        .op = std::string(found.node->op.name()),
        .message = "runtimes round this differently, which may move the outputs by more than ordinary noise"};
  });
}

VerifyResult WatchedNetwork::reviewed(VerifyResult result, const Query& query) const {
  if (!is_unsat(result.verdict) || !watched_.watch || query.regions.empty()) return result;
  result.lost_precision = lost_precision(sizes_in(query, network_, samples_of_sizes));
  if (result.lost_precision) {
    result.verdict = Verdict::unknown;
    result.reason = to_string(*result.lost_precision);
  }
  return result;
}

bool runs_nodes(const Network& network) {
  return std::ranges::any_of(network.layers(),
                             [](const Layer& layer) { return std::holds_alternative<layer::Opaque>(layer.operation); });
}

std::optional<Diagnostic> distrusted_node(const Graph& graph, const Network& network) {
  if (!runs_nodes(network)) return {};
  return lowering::distrusted_node(lowering::make_plan(graph, network.arithmetic()));
}

}  // namespace nir::verifier
