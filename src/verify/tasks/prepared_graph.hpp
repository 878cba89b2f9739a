#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include <nir/graph.hpp>
#include <nir/verify.hpp>

#include "src/verify/attack/replay.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/tasks/prepared_network.hpp"

namespace nir::verifier {

/// A graph with its Network, and with the other forms of it that searches ask for. Each is made once, for any number
/// of queries and threads.
class PreparedGraph {
 public:
  /// `network` must be a lowering of `graph`.
  PreparedGraph(Graph graph, Network network) : graph_(std::move(graph)), network_(std::move(network)) {}
  explicit PreparedGraph(const Graph& graph);

  const Graph& graph() const { return graph_; }
  const Network& network() const { return network_; }
  const FusedNetwork& fused() const;
  Problem problem(const Query& query) const { return {.query = query, .network = network_, .fused = fused()}; }

  /// The same function, in the form that is best to search. Its layers may have other values, but not its outputs.
  Problem simplified_problem(const Query& query) const;

  /// Each thread needs its own.
  Runnable runnable() const;

  /// A model with its scores as outputs, which over the reals has the same counterexamples.
  struct Scores {
    const PreparedGraph& model;
    std::optional<Query> query;  ///< If the outputs are no longer those that the query counts.
  };

  /// Without a final Softmax or ArgMax, if the query allows it.
  std::optional<Scores> without_final_layer(const Query& query) const;

  /// Lowered for float32. The nodes that cannot be bounded are run if that is exact.
  const PreparedGraph& in_float32() const;

  /// `cross_check`, the first time. `verify` calls it.
  void check_lowering(const Query& query, const std::stop_token& stop) const;

  /// About this graph alone, whatever a runtime would make of it.
  VerifyResult verify(const Query& query, const VerifyOptions& options) const;

 private:
  enum class Form : std::uint8_t { without_softmax, without_argmax, float32 };
  using Key = std::pair<Form, std::vector<std::size_t>>;

  const PreparedGraph& form(const Key& key, const std::function<std::unique_ptr<PreparedGraph>()>& make) const;

  Graph graph_;
  Network network_;
  mutable std::mutex checking_;
  mutable bool is_checked_ = false;
  mutable std::once_flag is_fused_;
  mutable FusedNetwork fused_;
  mutable std::once_flag is_simplified_;
  mutable std::optional<PreparedNetwork> simplified_;
  mutable std::mutex mutex_;
  mutable std::map<Key, std::unique_ptr<PreparedGraph>> forms_;
};

}  // namespace nir::verifier
