#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/bounds/sweep.hpp"
#include "src/verify/proof/lemma.hpp"
#include "src/verify/proof/transcript.hpp"

namespace nir::verifier {

using Lemmas = std::vector<std::shared_ptr<const Lemma>>;

/// A domain that nothing can shrink without proof. One that a `Ledger` has handed out stays in its books until a
/// `Prover` settles or splits it, so that losing it only loses the proof.
class Subproblem {
 public:
  /// One that only holds storage.
  Subproblem() = default;

  /// One that is in no ledger, for bounds that lead to no verdict. The problem must outlive it.
  Subproblem(const Problem& problem, Domain domain) : problem_(&problem), domain_(std::move(domain)) {}

  const Domain& domain() const { return domain_; }
  bool proved() const { return domain_.proved(); }

  std::shared_ptr<const Snapshot> snapshot();

  /// Closes the cases and tightens the bounds that these lemmas prove. It ignores those about another subproblem, and a
  /// bound that rests on a case while another is open.
  void apply(std::span<const std::shared_ptr<const Lemma>> lemmas);

  struct Tightening {
    Sweep::Choice by_crown;  ///< Empty for IBP alone.
    /// Lemmas about a layer's neurons, after CROWN. May be empty.
    std::function<Lemmas(const std::shared_ptr<const Snapshot>&, std::size_t layer, std::span<const Neuron> unstable)>
        by_lemmas;
    unsigned threads = 1;
    std::stop_token stop;
    std::size_t memory = default_memory();
  };

  /// Tightens the pre-activation bounds, layer by layer.
  void tighten(const Tightening& how);

  /// Shrinks the box to the integers of its integer inputs.
  void round_inwards();

 private:
  friend class Ledger;
  friend class Prover;

  /// Its place in a ledger's books. Whatever is not a plain move of it to another subproblem voids it.
  struct Entry {
    std::uint64_t ledger = 0;  ///< Its serial number, or zero for none.
    bool in_step = false;      ///< Then the search has been called back in the middle of a step.

    Entry() = default;
    Entry(Entry&& other) noexcept { *this = std::move(other); }
    ~Entry() = default;

    Entry& operator=(Entry&& other) noexcept {
      ledger = in_step || other.in_step ? 0 : other.ledger;
      other.ledger = 0;
      return *this;
    }
  };

  void close_case(const Lemma& lemma);
  bool tighten_by(const Lemma& lemma);
  void close_as_empty();

  Entry entry_;
  std::size_t attempt_ = 0;
  const Problem* problem_ = nullptr;
  Domain domain_;
  bool is_root_ = false;
  std::uint64_t propagation_ = 0;         // Which one last bounded it.
  std::shared_ptr<const void> identity_;  // Shared with its snapshots.
  std::unique_ptr<Transcript> transcript_;
};

}  // namespace nir::verifier
