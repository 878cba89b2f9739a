#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/bounds/relaxation.hpp"

namespace nir::verifier {

/// Decides a domain of a network with an opaque layer, by giving the steps before it each of their values in turn.
/// Only then are its arguments points, at which it can be run. All other layers are bounded by intervals.
class StepEnumeration {
 public:
  StepEnumeration(const Problem& problem, std::stop_token stop);

  /// Closes the domain if its cases fail for all values of the steps. It leaves it alone if they have too many, or if
  /// another argument varies. If a case may hold, it returns a point at which the steps have about those values.
  std::optional<Candidate> decide(Domain& domain);

 private:
  struct OpenStep {
    NeuronId id = 0;
    Split split;
  };

  double count_values(const Box& z) const;
  std::optional<OpenStep> first_open_step(const Box& z) const;
  bool reaches(const Box& inputs, const Box& target);
  std::vector<double> point_in(Box inputs, Box target);

  Problem problem_;
  std::stop_token stop_;
  Relaxation relaxation_;
  std::size_t opaque_layer_;
  std::vector<const FusedLayer*> steps_;  // Those that the opaque layer reads.
};

}  // namespace nir::verifier
