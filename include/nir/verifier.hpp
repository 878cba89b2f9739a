#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include <nir/network.hpp>
#include <nir/problem.hpp>
#include <nir/query.hpp>
#include <nir/verify.hpp>

namespace nir {

struct AttackOptions {
  std::size_t restarts = 64;  ///< Descents for each case of the query: one from the centre, and the rest at random.
  unsigned steps = 60;        ///< Of each descent.
  std::uint64_t seed = 0;
  /// Its timeout and its stop end the attack, which takes one thread. It also says what counts as a counterexample.
  VerifyOptions search;
};

/// A model that is prepared for any number of queries, from any number of threads. Copies share that work, which is
/// done when it is first needed. Each function throws `Error` if the query does not fit.
class Verifier {
 public:
  /// The problem's query is not asked. If it is VNN-LIB 2.0, it has chosen the graph's inputs and outputs, and every
  /// query must then declare the same ones.
  explicit Verifier(const Problem& problem);

  /// For a network that has no model behind it. Counterexamples are replayed by `Network::evaluate`.
  explicit Verifier(Network network);

  const Network& network() const;

  /// As `nir::verify`.
  VerifyResult verify(const Query& query, const VerifyOptions& options = {}) const;

  /// Looks for a counterexample by projected gradient descent, and replays it. Finding none proves nothing.
  /// The query must not multiply variables.
  std::optional<Witness> attack(const Query& query, const AttackOptions& options = {}) const;

  /// Moves a flat input to the nearest values of its types in each region, runs the model there, and checks the
  /// region's cases in exact arithmetic. Gives the first counterexample of the kind that the options ask for.
  std::optional<Witness> replay(const Query& query, std::span<const double> inputs,
                                const VerifyOptions& options = {}) const;

 private:
  class State;

  std::shared_ptr<const State> state_;
};

}  // namespace nir
