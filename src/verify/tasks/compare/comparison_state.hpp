#pragma once

#include <limits>
#include <string>

#include <nir/compare.hpp>

#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/compare/sampler.hpp"

namespace nir::verifier {

/// One comparison under way: what is asked, and what is known so far.
class ComparisonState {
 public:
  /// `observed` and `proved` have met when they differ by this share.
  static constexpr double tolerance = 1e-3;

  ComparisonState(Graph first_model, const Graph& second_model, const Query& asked_region, const CompareOptions& asked);

  const CompareOptions& options;
  const Deadline deadline;
  const Query& region;
  const Graph first;
  const Graph second;
  const Graph pair;  ///< The two side by side.
  Sampler sampler;

  Arithmetic arithmetic = Arithmetic::real;
  std::optional<Diagnostic> lost_precision;
  std::string reason;
  double reached = 0;  ///< A difference that some runtime gives, though perhaps not the evaluator.

  double observed() const { return sampler.worst().difference; }
  double proved() const { return proved_; }
  void prove(double bound);

  /// A difference that is negligible beside the outputs.
  double resolution() const;

  /// The bound to be proved: the limit if there is one, and else a little above the largest difference known.
  Number target() const;

  bool limit_is_broken() const;
  bool limit_holds() const;

  /// With the verdict that a claim has if the work ends here.
  Comparison result() const;
  void publish() const;

 private:
  double proved_ = std::numeric_limits<double>::infinity();
};

}  // namespace nir::verifier
