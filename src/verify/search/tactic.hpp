#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "src/verify/certify/domain.hpp"
#include "src/verify/problem.hpp"

namespace nir::verifier {

/// A way of bounding or splitting that plugs into the search. Each thread has its own. It is shown only examined
/// domains that are still open, may narrow their ranges and remove their cases as far as `certify/` proves, and may
/// add candidates, which the search replays.
class Tactic {
 public:
  virtual ~Tactic() = default;

  /// Sees each box before it is split along an input.
  virtual void on_box(Domain& /*domain*/, std::vector<Candidate>& /*candidates*/) {}

  /// Where to split a box, given the input that is most to blame. Nothing leaves it to the search, which halves.
  virtual std::optional<InputSplit> split_input(const Domain& /*domain*/, std::size_t /*proposed*/) {
    return std::nullopt;
  }

  /// Narrows the neurons' ranges when splitting them stalls. The effort starts at one and rises with each stall.
  virtual void tighten(Domain& /*domain*/, unsigned /*effort*/, std::vector<Candidate>& /*candidates*/) {}

  /// Tries to close a branch, which has one case, when gradient steps have not and few of its neurons are unstable.
  /// At the last chance there is none left to split.
  virtual void decide(Domain& /*domain*/, bool /*last_chance*/, std::vector<Candidate>& /*candidates*/) {}
};

/// What a tactic is made from.
struct TacticContext {
  const Problem& problem;
  std::stop_token stop;
  unsigned threads = 1;  ///< How many `tighten` may use. The search's other threads mostly wait for it.
};

/// The tactics that suit a problem, in the order in which they are asked.
std::vector<std::unique_ptr<Tactic>> make_tactics(const TacticContext& context);

}  // namespace nir::verifier
