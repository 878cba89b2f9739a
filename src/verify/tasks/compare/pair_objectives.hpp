#pragma once

#include <nir/bounds.hpp>

#include "src/verify/proof/maximum_ledger.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/prepared_model.hpp"

namespace nir::verifier {

/// Whether two models side by side were merged into one, as they are if they do the same operations on the same
/// weights.
bool halves_are_one(const Graph& pair);

/// Zero if they were. It serves for the difference and for a change of class.
MaximumLedger::Objective zero_if_identical(const Graph& pair);

/// The bounds and searches that a ledger trusts about two models side by side in one network.
class PairObjectives {
 public:
  /// `network` must be `lower(pair)`, and is checked against it.
  PairObjectives(const Graph& pair, const Network& network, const Query& region, const Deadline& deadline);

  /// The largest difference, with the region as one part. The quick bound is differential, and the full one is plain.
  MaximumLedger::Objective difference();

  /// The same over boxes that may be split. They cannot be searched.
  MaximumLedger::Objective difference_by_boxes() const;

  /// One where the top classes differ.
  MaximumLedger::Objective class_change() const;

 private:
  BoundsOptions bounds_options() const;
  void tighten_differences(MaximumLedger::Effort effort);

  PreparedGraph prepared_;
  const Query& region_;
  const Deadline& deadline_;
  Box differences_;  // Proved ranges of the first model's outputs less the second's.
};

}  // namespace nir::verifier
