#pragma once

#include <utility>

#include <nir/graph.hpp>
#include <nir/verify.hpp>

#include "src/verify/certify/replay.hpp"
#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier {

/// A model that is asked many queries, from any number of threads. It is fused once. `network` must be `lower(graph)`.
class PreparedModel {
 public:
  PreparedModel(Graph graph, const Network& network)
      : graph_(std::move(graph)), network_(network), fused_(fuse(network)) {}

  const Network& network() const { return network_; }
  const FusedNetwork& fused() const { return fused_; }

  /// Each thread needs its own.
  Runnable runnable() const;

  VerifyResult verify(const Query& query, const VerifyOptions& options) const;

 private:
  Graph graph_;
  const Network& network_;
  FusedNetwork fused_;
};

}  // namespace nir::verifier
