#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <nir/network.hpp>
#include <nir/query.hpp>

#include "src/verify/certify/fused_network.hpp"

namespace nir::verifier {

/// A query, the network that it is about, and the fused form of that network.
struct Problem {
  const Query& query;
  const Network& network;
  const FusedNetwork& fused;
};

/// An input that may be a counterexample to one case.
struct Candidate {
  std::size_t region = 0;
  std::uint32_t case_index = 0;
  std::vector<double> inputs;
};

}  // namespace nir::verifier
