#pragma once

#include <span>
#include <utility>
#include <vector>

#include <nir/verify.hpp>

#include "src/verify/attack/replay.hpp"
#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier {

/// A Network that has no model behind it, fused once for any number of queries and threads.
class PreparedNetwork {
 public:
  explicit PreparedNetwork(Network network) : network_(std::move(network)), fused_(fuse(network_)) {}

  const Network& network() const { return network_; }
  const FusedNetwork& fused() const { return fused_; }

  Runnable runnable() const {
    return {.input_types = std::vector(network_.input_size(), ElementType::float64),
            .run = [this](std::span<const double> inputs) { return network_.evaluate(inputs)[network_.output()]; }};
  }

  VerifyResult verify(const Query& query, const VerifyOptions& options) const;

 private:
  Network network_;
  FusedNetwork fused_;
};

}  // namespace nir::verifier
