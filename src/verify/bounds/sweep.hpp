#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/verify.hpp>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/parallel_crown.hpp"

namespace nir::verifier {

/// Tightens the pre-activation bounds of a domain layer by layer, each layer on several threads.
class Sweep {
 public:
  /// Given a layer's unstable neurons, those to tighten.
  using Choice = std::function<std::vector<Neuron>(std::size_t layer, std::span<const Neuron> unstable)>;

  static std::vector<Neuron> every_unstable(std::size_t /*layer*/, std::span<const Neuron> unstable) {
    return {unstable.begin(), unstable.end()};
  }

  struct Plan {
    Choice by_crown;  ///< Empty for IBP alone.
    /// Called after CROWN, for the owner of the domain to tighten the layer further. May be empty.
    std::function<void(std::size_t layer, std::span<const Neuron> unstable)> refine;
    StepLog* log = nullptr;
  };

  /// Zero threads means all cores. Fewer run if they would not fit the memory.
  Sweep(const FusedNetwork& network, unsigned threads, std::stop_token stop, std::size_t memory = default_memory());
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  /// What a backward pass keeps: about four blocks for each neuron.
  static std::size_t bytes_per_thread(const FusedNetwork& network) {
    return 4 * network.neuron_count * max_block_bytes;
  }

  /// Returns false if a range becomes empty.
  bool run(Domain& domain, const Plan& plan);

 private:
  std::size_t threads_;
  std::stop_token stop_;
  Relaxation relaxation_;
  std::optional<ParallelCrown> crown_;
};

}  // namespace nir::verifier
