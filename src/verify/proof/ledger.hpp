#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <nir/verify.hpp>

#include "src/verify/bounds/lattice.hpp"
#include "src/verify/proof/subproblem.hpp"

namespace nir::verifier {

/// Keeps the books of a proof, and alone says `unsat`: when every subproblem of one attempt has been settled.
///
/// The search decides what to try. It can shrink a subproblem only through `Subproblem` and `Prover`, so no fault of
/// the search, its scheduling or the optimiser can give a wrong `unsat`. Any thread may call it.
class Ledger {
 public:
  /// So many proofs of the whole query may race.
  static constexpr std::size_t attempts = 2;

  /// The oracle judges single points of a problem with integer inputs. Both references must outlive the ledger.
  Ledger(const Problem& problem, const VerifyOptions& options, PointOracle oracle = {});

  /// What the search is to work on. For a proof file, it charges more for rounding than the one that was given.
  const Problem& problem() const { return problem_; }

  /// Whether an attempt has yet to take some of the query's cases.
  bool has_root(std::size_t attempt) const;

  /// Makes `root` the next region's box, with its next cases, until they have so many constraints.
  void take_root(std::size_t attempt, std::size_t constraints, Subproblem& root);

  /// Whether the model's rounding has been found to be more than ordinary noise, so that no proof will count.
  bool has_lost_precision() const { return has_lost_precision_; }

  /// After that: a network whose proofs have room for the rounding, if there is one.
  std::optional<Network> with_rounding_as_noise() const;

  /// After that too, and once no `Prover` lives: pre-activation bounds that hold in every region.
  const Box& ranges() const { return ranges_; }

  /// Turns what the search has found into `unsat` if the books allow it. They do not while a `Prover` lives.
  VerifyResult conclude(VerifyResult found);

 private:
  friend class Prover;

  struct Account {
    std::size_t next_region = 0;
    std::size_t next_case = 0;
    std::int64_t open = 0;  // Each prover adds its own count when it ends.
    std::vector<Recorder::Root> roots;
  };

  void note_ranges(std::size_t region, const Box& z, const std::stop_token& stop);

  std::uint64_t serial_;
  const VerifyOptions& options_;
  std::string why_no_proof_;
  std::optional<FusedNetwork> with_margin_;
  Problem problem_;
  std::shared_ptr<const RoundedBall> ball_;
  PointOracle oracle_;
  std::shared_ptr<Recorder> recorder_;
  bool checks_precision_;
  std::atomic<bool> has_lost_precision_ = false;

  mutable std::mutex mutex_;  // Guards all below.
  std::array<Account, attempts> accounts_;
  std::size_t provers_ = 0;
  std::vector<bool> has_ranges_;  // By region.
  std::size_t regions_with_ranges_ = 0;
  Box ranges_;
  std::optional<Diagnostic> lost_precision_;
};

}  // namespace nir::verifier
