#pragma once

#include <cstddef>
#include <span>

#include "src/verify/network/lanes.hpp"

namespace nir::verifier {

/// A matrix product over chosen rows and columns, without a copy. Dense maps and convolutions both reduce to it. For
/// each `t`, `to[targets[t]] = sum over s of weights[rows[t]][columns[s]] * from[sources[s]]`.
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

void multiply(const GatheredGemm<double>& gemm);
void multiply(const GatheredGemm<float>& gemm);

}  // namespace nir::verifier
