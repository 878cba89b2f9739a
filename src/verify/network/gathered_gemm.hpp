#pragma once

#include <cstddef>
#include <span>

#include "src/verify/network/lanes.hpp"

namespace nir::verifier {

/// What dense maps and convolutions both come down to: some rows and columns of a matrix, times some neurons of a
/// block. For each `t`, `to[targets[t]] = sum over s of weights[rows[t]][columns[s]] * from[sources[s]]`.
template <class Real>
struct GatheredGemm {
  const Real* weights = nullptr;
  std::size_t row_length = 0;
  std::size_t lanes = 0;  ///< Of each neuron. They fill whole vectors.
  const Real* from = nullptr;
  std::span<const Neuron> sources;
  const Neuron* columns = nullptr;
  Real* to = nullptr;
  std::span<const Neuron> targets;
  const Neuron* rows = nullptr;
  bool accumulate = false;
};

void multiply(const GatheredGemm<double>& panel);
void multiply(const GatheredGemm<float>& panel);

}  // namespace nir::verifier
