#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include <nir/compare.hpp>

#include "src/verify/proof/maximum_ledger.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/compare/sampler.hpp"

namespace nir::verifier {

/// Why some work has stopped. It says nothing of what was proved.
enum class Ending : std::uint8_t { done, gave_up, timed_out };

/// For work that ends with a search.
Ending ending_of(Verdict verdict);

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
  MaximumLedger difference;    ///< Of the largest absolute difference between corresponding outputs.
  MaximumLedger class_change;  ///< Of the function that is one where the top classes differ, and else zero.

  Arithmetic arithmetic = Arithmetic::real;
  std::optional<Diagnostic> lost_precision;
  std::string reason;
  double reached = 0;  ///< A difference that some runtime gives, though perhaps not the evaluator.

  double observed() const { return sampler.worst().difference; }
  double proved() const { return difference.bound(); }

  /// Asks one of the two ledgers, and keeps the counterexample or the reason for `unknown`.
  VerifyResult ask(MaximumLedger& ledger, const Number& limit, std::optional<Seconds> time_budget);

  /// A difference that is negligible beside the outputs.
  double resolution() const;

  /// The bound to be proved: the limit if there is one, and else a little above the largest difference known.
  Number target() const;

  bool limit_is_broken() const;
  bool limit_holds() const;
  bool is_refuted() const { return limit_is_broken() || (options.same_class && sampler.class_change()); }

  /// `unsat` if the ledgers have proved every claim, of which there must be one, and else `unknown`.
  Verdict proved_verdict() const;

  /// With the verdict that a claim has if the work ends here.
  Comparison result() const;
  void publish() const;
  /// Publishes if the proved bound has fallen since the last call.
  void publish_new_bound();

 private:
  double published_bound_ = std::numeric_limits<double>::infinity();
};

}  // namespace nir::verifier
