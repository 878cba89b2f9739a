#pragma once

#include <map>
#include <mutex>
#include <utility>

#include <nir/graph.hpp>
#include <nir/verify.hpp>

#include "src/runtime/execution.hpp"
#include "src/verify/attack/replay.hpp"
#include "src/verify/network/fused/fused_network.hpp"
#include "src/verify/tasks/prepared_graph.hpp"

namespace nir::verifier {

/// The runtimes that a proof must cover: the one that was asked for, or else all.
std::vector<Runtime> runtimes_to_cover(const Graph& graph, std::optional<Runtime> asked);

/// A model and what each runtime makes of it, prepared once for any number of queries and threads.
class PreparedModel {
 public:
  PreparedModel(Graph graph, Network network) : written_(std::move(graph), std::move(network)) {}

  const PreparedGraph& as_written() const { return written_; }

  /// The graph on which counterexamples are run.
  const PreparedGraph& replayed(const VerifyOptions& options) const;

  VerifyResult verify(const Query& query, const VerifyOptions& options) const;

 private:
  const runtime::Execution& execution_of(Runtime runtime) const;
  const PreparedGraph& prepared(const Graph& graph) const;
  const PreparedGraph& prepared(const runtime::Execution& execution) const;
  VerifyResult search_in(const runtime::Execution& execution, const Query& query, const VerifyOptions& options) const;
  /// In each runtime, for a query without choices.
  VerifyResult verify_everywhere(const Query& query, const VerifyOptions& options) const;
  VerifyResult verify_in(const runtime::Execution& execution, const Query& query, const VerifyOptions& options) const;

  PreparedGraph written_;
  mutable std::mutex mutex_;  // Guards the two below, which are filled as they are needed.
  mutable std::map<Runtime, runtime::Execution> executions_;
  mutable std::map<const Graph*, PreparedGraph> rewritten_;
};

}  // namespace nir::verifier
