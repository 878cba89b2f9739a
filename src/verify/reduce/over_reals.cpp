#include "src/verify/reduce/over_reals.hpp"

#include <utility>

#include <nir/lower.hpp>

#include "src/verify/reduce/final_layer.hpp"
#include "src/verify/reduce/restate.hpp"

namespace nir::verifier {

RealProblem reduce_over_reals(const Graph& graph, Network network, Query query) {
  if (std::optional<Restatement> restated = restate(graph, query, ProofBy::bounds)) {
    return reduce_over_reals(restated->graph, lower(restated->graph), std::move(restated->query));
  }
  if (std::optional<Scores> scores = without_final_layer(graph, query)) {
    return {.network = std::move(scores->network), .query = std::move(scores->query).value_or(std::move(query))};
  }
  return {.network = std::move(network), .query = std::move(query)};
}

}  // namespace nir::verifier
