#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/bounds/crown.hpp"

namespace nir::verifier {

/// Tightens many neurons of a layer by CROWN, in blocks that share a receptive field, on several threads.
class ParallelCrown {
 public:
  /// Sees each pass with its neurons, one pass at a time.
  using Observer = std::function<void(const Crown&, std::span<const Neuron>)>;

  struct Job {
    std::size_t layer = 0;
    std::span<const Neuron> neurons;
    std::span<const LinearBound> cuts;
    std::size_t threads = 1;  ///< At most.
    Observer observer;        ///< May be empty.
  };

  ParallelCrown(const Relaxation& relaxation, std::stop_token stop);

  /// As `Crown::tighten`. After a stop, some ranges stay as they were.
  bool tighten(const Job& job, Box& z);

  /// The calling thread's, for other uses in between.
  Crown& pass() { return passes_.front(); }

  double operations() const;

 private:
  const Relaxation* relaxation_;
  std::stop_token stop_;
  bool has_convolution_;
  std::deque<Crown> passes_;
  std::vector<Neuron> sorted_;
};

}  // namespace nir::verifier
