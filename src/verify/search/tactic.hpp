#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include <nir/verify.hpp>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// What a tactic tells the search, besides what it does to a domain.
struct Findings {
  std::vector<Candidate> candidates;  ///< The search replays them.
  std::string_view give_up;           ///< If not empty, why the domain is to be left unproved. It is a literal.
};

/// A way of bounding or splitting that plugs into the search. Each thread has its own. It is shown only open domains,
/// and may narrow their ranges and remove their cases as far as `certify/` proves.
class Tactic {
 public:
  virtual ~Tactic() = default;

  /// Sees each box before it is examined.
  virtual void before_box(Domain& /*domain*/, Findings& /*findings*/) {}

  /// Sees each box that was examined, before it is split along an input.
  virtual void after_box(Domain& /*domain*/, Findings& /*findings*/) {}

  /// Where to split a box, given the input that is most to blame. Nothing leaves it to the search, which halves.
  virtual std::optional<InputSplit> split_input(const Domain& /*domain*/, std::size_t /*proposed*/) {
    return std::nullopt;
  }

  /// Tightens the neurons' ranges when splitting them stalls. The effort starts at one and rises with each stall.
  virtual void tighten(Domain& /*domain*/, unsigned /*effort*/, Findings& /*findings*/) {}

  /// Tries to close a branch, which has one case, that has no neuron left to split.
  virtual void decide(Domain& /*domain*/, Findings& /*findings*/) {}
};

/// What a tactic is made from.
struct TacticContext {
  const Problem& problem;
  std::stop_token stop;
  unsigned threads = 1;  ///< How many `tighten` may use. The search's other threads mostly wait for it.
  std::size_t memory = default_memory();  ///< For the whole search, on all its threads.
};

using TacticMaker = std::function<std::unique_ptr<Tactic>(const TacticContext&)>;

/// The tactics that suit a problem, in the order in which they are asked.
std::vector<std::unique_ptr<Tactic>> make_tactics(const TacticContext& context);

}  // namespace nir::verifier
