#pragma once

#include <algorithm>
#include <cstddef>
#include <queue>
#include <utility>
#include <vector>

#include "src/verify/tasks/compare/comparison_state.hpp"

namespace nir::verifier {

/// Best-first branch and bound on the largest difference. Each `Part` of the region has a proved `bound`.
///
/// The search decides one threshold, in whatever order is quickest, and has nothing to show until it ends. This takes
/// the part with the largest bound, so the study's bound falls as it goes, towards a target that may still rise.
template <class Part>
class BestFirst {
 public:
  explicit BestFirst(ComparisonState& state) : state_(state) {}

  void add(Part part) { open_.push(std::move(part)); }
  std::size_t size() const { return open_.size(); }

  /// For a part of which no more will be known.
  void close(double bound) { closed_ = std::max(closed_, bound); }

  /// Hands each part that is above the target to `refine`, which adds its pieces or closes it, or else returns false to
  /// give up. The answer is `unsat` once no open part is above the target.
  Verdict run(auto&& refine) {
    while (true) {
      const double largest = open_.empty() ? 0 : open_.top().bound;
      state_.prove(std::max(closed_, largest));
      if (state_.limit_is_broken()) return Verdict::sat;
      if (largest <= state_.target().rounded_down()) return Verdict::unsat;
      if (state_.deadline.expired()) return Verdict::timed_out;
      const Part top = open_.top();
      open_.pop();
      if (!refine(top)) return Verdict::unknown;
    }
  }

 private:
  struct ByBound {
    bool operator()(const Part& one, const Part& other) const { return one.bound < other.bound; }
  };

  ComparisonState& state_;
  std::priority_queue<Part, std::vector<Part>, ByBound> open_;
  double closed_ = 0;
};

}  // namespace nir::verifier
