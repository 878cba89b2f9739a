#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/bounds/row_optimiser.hpp"
#include "src/verify/certify/domain.hpp"
#include "src/verify/certify/narrower.hpp"

namespace nir::verifier {

/// Narrows the ranges of a domain's neurons stage by stage, each stage on several threads.
class Sweep {
 public:
  /// Of a stage's unstable neurons, or of others, those to narrow.
  using Choice = std::function<std::vector<Neuron>(std::size_t stage, std::span<const Neuron> unstable)>;

  struct Plan {
    Choice by_lines;     ///< By one pass along the neurons' bounding lines (CROWN). Empty for none.
    Choice by_climbing;  ///< Then with lines that are optimised for each end of each range. Empty for none.
    RowOptimiser::Effort effort;
  };

  /// Zero threads means all cores.
  Sweep(const FusedNetwork& network, unsigned threads, std::stop_token stop);
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  /// Climbing needs a domain that has been bounded before. Returns false if a range becomes empty.
  bool run(Domain& domain, const Plan& plan);

 private:
  void narrow_by_lines(std::size_t stage, std::span<const Neuron> neurons, Box& z);
  void climb(std::size_t stage, std::vector<Neuron> neurons, const RowOptimiser::Effort& effort, Domain& domain);

  const FusedNetwork& network_;
  std::size_t threads_;
  std::stop_token stop_;
  Relaxation relaxation_;
  std::optional<Narrower> narrower_;
  std::deque<RowOptimiser> optimisers_;
};

}  // namespace nir::verifier
