#include "src/verify/tasks/over_reals.hpp"

#include <utility>

#include <nir/lower.hpp>

#include "src/verify/reduce/restate.hpp"
#include "src/verify/reduce/twins.hpp"
#include "src/verify/tasks/prepared_graph.hpp"

namespace nir::verifier {

RealProblem reduce_over_reals(const Graph& graph, const Network& network, const Query& query) {
  if (const std::optional<Restatement> restated = restate(graph, query, ProofBy::bounds)) {
    return reduce_over_reals(restated->graph, lower(restated->graph), restated->query);
  }
  const PreparedGraph model(graph, network);
  const std::optional<PreparedGraph::Scores> scores = model.without_final_layer(query);
  const Network& written = scores ? scores->model.network() : network;
  return {.network = with_twins_merged(written).value_or(written),
          .query = scores && scores->query ? *scores->query : query};
}

}  // namespace nir::verifier
