#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "src/verify/proof/prover.hpp"

namespace nir::verifier {

/// What a tactic tells the search, besides what it proves.
struct Findings {
  std::vector<Candidate> candidates;  ///< The search replays them.
  std::optional<Doubt> give_up;       ///< Why the subproblem is to be left unproved.
};

/// A way of bounding or splitting that plugs into the search. Each thread has its own. It is shown only what is open.
class Tactic {
 public:
  virtual ~Tactic() = default;

  /// Sees each box before bounds are propagated through it.
  virtual void before_box(Subproblem& /*subproblem*/, Findings& /*findings*/) {}

  /// Sees each box after that, before it is split along an input.
  virtual void after_box(Subproblem& /*subproblem*/, Findings& /*findings*/) {}

  /// Where to split a box, given the input with the best branching score. Nothing leaves it to the search.
  virtual std::optional<InputSplit> split_input(const Domain& /*domain*/, std::size_t /*proposed*/) {
    return std::nullopt;
  }

  /// If so, `after_root` sees a root once it has been bounded, while the other threads wait.
  virtual bool works_on_roots() const { return false; }
  virtual void after_root(Subproblem& /*subproblem*/, Findings& /*findings*/) {}

  /// Tightens the pre-activation bounds when splitting neurons stalls. The effort rises from one with each stall.
  virtual void tighten(Subproblem& /*subproblem*/, unsigned /*effort*/, Findings& /*findings*/) {}

  /// Tries to raise the bound of a leaf that has no neuron left to split.
  virtual void decide(Leaf& /*leaf*/, Findings& /*findings*/) {}
};

/// What a tactic is made from.
struct TacticContext {
  const Problem& problem;
  Prover& prover;
  std::stop_token stop;
  unsigned threads = 1;  ///< How many `tighten` may use. The search's other threads mostly wait for it.
  std::size_t memory = default_memory();  ///< For the whole search, on all its threads.
};

using TacticMaker = std::function<std::unique_ptr<Tactic>(const TacticContext&)>;

/// The tactics that suit a problem, in the order in which they are asked.
std::vector<std::unique_ptr<Tactic>> make_tactics(const TacticContext& context);

}  // namespace nir::verifier
