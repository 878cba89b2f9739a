#pragma once

#include <optional>
#include <span>

#include <nir/lower.hpp>
#include <nir/verify.hpp>

#include "src/verify/lower/opaque.hpp"

namespace nir::verifier {

/// A lowering for one default proof. It trusts the runs of its opaque part, and tells afterwards whether their
/// rounding was ordinary noise.
class WatchedNetwork {
 public:
  WatchedNetwork(const Graph& graph, const LowerOptions& options);

  const Network& network() const { return network_; }

  /// The node that is most to blame, if a run so far may be off by more than ordinary noise of an output's size.
  std::optional<Diagnostic> lost_precision(std::span<const double> sizes) const;

  /// Withdraws an `unsat` that rests on such a run.
  VerifyResult reviewed(VerifyResult result, const Query& query) const;

 private:
  lowering::Watched watched_;
  Network network_;
};

/// Whether it has an opaque layer.
bool runs_nodes(const Network& network);

/// The node for which the runs of a network's opaque part prove nothing, if there is one.
std::optional<Diagnostic> distrusted_node(const Graph& graph, const Network& network);

/// At so many inputs the outputs' sizes are sampled.
inline constexpr std::size_t samples_of_sizes = 16;

}  // namespace nir::verifier
