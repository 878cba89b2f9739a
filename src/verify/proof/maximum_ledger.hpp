#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/number.hpp>
#include <nir/verify.hpp>

namespace nir::verifier {

/// A proof of an upper bound on the maximum of a function f >= 0 over a region. The ledger owns parts that cover the
/// region, each with a proved bound. Its user only chooses what to try next, so no order of calls makes it wrong.
///
/// To prove that something never happens, such as a change of class, let f be 1 where it does and ask `within(0)`.
class MaximumLedger {
 public:
  using TimeBudget = std::optional<std::chrono::duration<double>>;
  enum class Effort : bool { quick, full };

  struct Estimate {
    double bound = std::numeric_limits<double>::infinity();
    std::size_t hint = 0;  ///< For the ledger's user, such as where the bound is attained.
  };

  /// All that the ledger trusts. The functions are called only by `tighten`, `split` and `ask`.
  struct Objective {
    std::vector<Box> cover = {Box()};  ///< Of the region. A box without sides stands for all of it.
    bool is_discrete = false;          ///< Only the integer points of the boxes count.
    /// An upper bound of f over a box.
    std::function<Estimate(const Box&, Effort)> bound;
    /// Looks in a box for a point with f > limit. May be empty.
    std::function<VerifyResult(const Box&, const Number& limit, TimeBudget)> search;
  };

  /// A number, or infinity. A limit such as 0.1 is no double, but must be found to be within itself.
  struct Bound {
    double rounded_up = std::numeric_limits<double>::infinity();
    std::optional<Number> exact;  ///< Only if it is below `rounded_up`.

    static Bound of(const Number& number);
    bool operator<(const Bound& other) const;
  };

  struct Part {
    Box box;
    std::size_t root = 0;  ///< The box of the cover that it was cut from.
    Bound bound;
    std::size_t hint = 0;
  };

  /// Nothing is proved.
  MaximumLedger() = default;

  /// Starts from the bound that `earlier` has proved, which must be of the same function and region.
  MaximumLedger(Objective objective, const MaximumLedger& earlier);

  double bound() const { return largest().rounded_up; }

  /// `unsat` if f <= limit is proved of the whole region, and else `unknown`.
  Verdict within(const Number& limit) const;

  std::size_t open_parts() const { return open_.size(); }

  /// The part that the steps below work on, or null if none is open. After `split` and `set_aside` it is the one with
  /// the largest bound.
  const Part* current() const { return open_.empty() ? nullptr : &open_.back(); }

  void tighten(Effort effort);

  /// Searches the part, and lowers its bound to `limit` if the answer is `unsat`.
  VerifyResult ask(const Number& limit, TimeBudget time_budget);

  /// Replaces the part by its halves, each with a quick bound. False if that side cannot be halved.
  bool split(std::size_t side);

  /// No more work is done on the part. Its bound still counts.
  void set_aside();

 private:
  Bound largest() const;
  void tighten(Part& part, Effort effort) const;

  Objective objective_;
  std::vector<Part> open_;  // A heap by bound, followed by the current part.
  Bound set_aside_;
};

}  // namespace nir::verifier
