#include "src/verify/tasks/prepared_graph.hpp"

#include <future>

#include <nir/lower.hpp>

#include "src/verify/attack/runnable.hpp"
#include "src/verify/bounds/forward/pass.hpp"
#include "src/verify/network/traversal.hpp"
#include "src/verify/reduce/final_layer.hpp"
#include "src/verify/reduce/subgraph.hpp"
#include "src/verify/reduce/twins.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/cross_check.hpp"
#include "src/verify/tasks/verify_graph.hpp"

namespace nir::verifier {

PreparedGraph::PreparedGraph(const Graph& graph) : PreparedGraph(graph, lower(graph)) {}

const PreparedGraph& PreparedGraph::form(const Key& key,
                                         const std::function<std::unique_ptr<PreparedGraph>()>& make) const {
  const std::scoped_lock lock(mutex_);
  if (!forms_.contains(key)) forms_.emplace(key, make());
  return *forms_.at(key);
}

std::optional<PreparedGraph::Scores> PreparedGraph::without_final_layer(const Query& query) const {
  if (const std::optional<std::vector<Output>> outputs = without_final_softmax(graph_, query)) {
    Key key{Form::without_softmax, {}};
    for (const Output& output : *outputs) key.second.push_back(output.value.index);
    const PreparedGraph& scores =
        form(key, [&] { return std::make_unique<PreparedGraph>(subgraph(graph_, graph_.inputs(), *outputs)); });
    // Scores that a mask makes infinite can be bounded only through the Softmax.
    if (is_finite(scores.network())) return Scores{.model = scores};
  }
  std::optional<Query> restated = about_scores(graph_, query);
  if (!restated) return std::nullopt;
  const auto make = [&] { return std::make_unique<PreparedGraph>(*without_final_argmax(graph_)); };
  return Scores{.model = form({Form::without_argmax, {}}, make), .query = std::move(restated)};
}

const PreparedGraph& PreparedGraph::in_float32() const {
  return form({Form::float32, {}}, [&] {
    return std::make_unique<PreparedGraph>(graph_, lower(graph_, {.arithmetic = Arithmetic::float32}));
  });
}

const FusedNetwork& PreparedGraph::fused() const {
  std::call_once(is_fused_, [this] { fused_ = fuse(network_); });
  return fused_;
}

Problem PreparedGraph::simplified_problem(const Query& query) const {
  std::call_once(is_simplified_, [this] {
    if (std::optional<Network> merged = with_twins_merged(network_)) simplified_.emplace(*std::move(merged));
  });
  if (!simplified_) return problem(query);
  return {.query = query, .network = simplified_->network(), .fused = simplified_->fused(), .written = &network_};
}

Runnable PreparedGraph::runnable() const { return verifier::runnable(graph_, network_); }

void PreparedGraph::check_lowering(const Query& query, const std::stop_token& stop) const {
  const std::scoped_lock lock(checking_);
  if (is_checked_) return;
  cross_check(graph_, network_, query, stop);
  is_checked_ = !query.regions.empty() && !stop.stop_requested();
}

VerifyResult PreparedGraph::verify(const Query& query, const VerifyOptions& options) const {
  const Deadline deadline(options);
  if (options.threads == 1 || !forward::is_cheaper(network_, query.regions)) {
    check_lowering(query, options.stop);
    return verify_graph(*this, query, deadline.rest());
  }
  // The check of a large network takes seconds, so it runs beside the rest. Only a counterexample does not wait for it.
  std::stop_source stop;
  const std::stop_callback on_stop(options.stop, [&] { stop.request_stop(); });
  std::future<void> check = std::async(std::launch::async, [&] { check_lowering(query, stop.get_token()); });
  VerifyResult result = verify_graph(*this, query, deadline.rest());
  if (result.witness) stop.request_stop();
  check.get();
  return result;
}

}  // namespace nir::verifier
