#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "src/verify/attack/attack.hpp"
#include "src/verify/search/coordinator.hpp"

namespace nir::verifier {

/// Decides where one worker's attack starts, and hands what it finds to the coordinator.
class Hunter {
 public:
  Hunter(const Problem& problem, Coordinator& coordinator, std::uint64_t seed);

  /// One batch of descents, from random points of the whole query and of the tasks that are still open.
  void hunt(std::span<const Task> open_tasks);

  /// Notes the corner of a domain where a plane is lowest. Corners are tried when there is a batch of them.
  void probe(const Domain& domain, std::uint32_t case_index, const Plane& plane);

  /// Descends from a point that meets its case, or nearly, to widen its margin.
  void improve(const Candidate& candidate);

 private:
  std::size_t random_below(std::size_t count);
  void try_probes();
  void descend();

  const Query* query_;
  Coordinator* coordinator_;
  Attack attack_;
  std::mt19937_64 random_;
  Box region_box_;
  std::vector<double> corner_;
};

}  // namespace nir::verifier
