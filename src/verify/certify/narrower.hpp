#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/certify/back_substitution.hpp"

namespace nir::verifier {

/// Narrows many neurons of a stage by back substitution, in blocks that share a receptive field, on several threads.
class Narrower {
 public:
  /// Sees each pass with its neurons, one pass at a time.
  using Observer = std::function<void(const BackSubstitution&, std::span<const Neuron>)>;

  struct Job {
    std::size_t stage = 0;
    std::span<const Neuron> neurons;
    std::span<const Plane> cuts;
    std::size_t threads = 1;  ///< At most.
    Observer observer;        ///< May be empty.
  };

  Narrower(const Relaxation& relaxation, std::stop_token stop);

  /// As `BackSubstitution::narrow`. After a stop, some ranges stay as they were.
  bool narrow(const Job& job, Box& z);

  /// The calling thread's, for other uses in between.
  BackSubstitution& pass() { return passes_.front(); }

  double operations() const;

 private:
  const Relaxation* relaxation_;
  std::stop_token stop_;
  bool has_convolution_;
  std::deque<BackSubstitution> passes_;
  std::vector<Neuron> sorted_;
};

}  // namespace nir::verifier
