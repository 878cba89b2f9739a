#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/verify.hpp>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/parallel_crown.hpp"
#include "src/verify/optimizer/alpha_crown.hpp"

namespace nir::verifier {

/// Tightens the ranges of a domain's neurons layer by layer, each layer on several threads.
class Sweep {
 public:
  /// Of a layer's unstable neurons, or of others, those to narrow.
  using Choice = std::function<std::vector<Neuron>(std::size_t layer, std::span<const Neuron> unstable)>;

  static std::vector<Neuron> every_unstable(std::size_t /*layer*/, std::span<const Neuron> unstable) {
    return {unstable.begin(), unstable.end()};
  }

  struct Plan {
    Choice by_crown;        ///< By one pass along the neurons' bounding lines. Empty for none.
    Choice by_alpha_crown;  ///< Then with lines that are optimised for each end of each range. Empty for none.
    AlphaCrown::Effort effort;
    /// About what each thread packs for alpha-CROWN. It limits how many run.
    std::size_t subnetwork_bytes = AlphaCrown::max_subnetwork_bytes;
  };

  /// Zero threads means all cores. Fewer run if they would not fit the memory.
  Sweep(const FusedNetwork& network, unsigned threads, std::stop_token stop, std::size_t memory = default_memory());
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  /// Alpha-CROWN needs a domain that has been bounded before. Returns false if a range becomes empty.
  bool run(Domain& domain, const Plan& plan);

 private:
  std::size_t bytes_per_thread() const;
  void tighten_by_crown(std::size_t layer, std::span<const Neuron> neurons, Box& z);
  void tighten_by_alpha_crown(std::size_t layer, std::vector<Neuron> neurons, const Plan& plan, Domain& domain);

  const FusedNetwork& network_;
  unsigned threads_;
  std::size_t memory_;
  std::stop_token stop_;
  Relaxation relaxation_;
  std::optional<ParallelCrown> crown_;
  std::deque<AlphaCrown> optimisers_;
};

}  // namespace nir::verifier
