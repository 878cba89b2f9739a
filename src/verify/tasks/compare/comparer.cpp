#include "src/verify/tasks/compare/comparer.hpp"

#include <memory>
#include <optional>
#include <utility>

#include "src/verify/proof/verdict.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/bracket.hpp"
#include "src/verify/tasks/compare/cell_search.hpp"
#include "src/verify/tasks/compare/halving.hpp"

namespace nir::verifier {
namespace {

/// Works on the two models as one network: first its bounds, and then the search, one threshold at a time.
class Comparer {
 public:
  Comparer(ComparisonState& state, PairObjectives& objectives) : state_(state), objectives_(objectives) {}

  Ending run() {
    if (!state_.is_refuted()) bound_at_once();
    if (state_.is_refuted()) return Ending::done;
    if (!state_.options.at_most && !state_.options.same_class) return measure();
    const Ending limit = state_.limit_holds() ? Ending::done : decide_limit();
    if (!state_.options.same_class || state_.is_refuted()) return limit;
    const Ending classes = decide_classes();
    return is_unsat(state_.class_change.within(Number())) ? limit : classes;
  }

 private:
  void bound_at_once() {
    state_.difference = MaximumLedger(objectives_.difference(), state_.difference);
    state_.difference.tighten(MaximumLedger::Effort::quick);
    state_.publish_new_bound();
    const bool is_enough = state_.options.at_most && !state_.options.same_class && state_.limit_holds();
    if (is_enough || state_.proved() <= state_.observed()) return;
    state_.difference.tighten(MaximumLedger::Effort::full);
    state_.publish_new_bound();
  }

  CellObjectives* cells() {
    if (!std::exchange(looked_for_cells_, true)) cells_ = CellObjectives::make(state_);
    return cells_.get();
  }

  Verdict ask(MaximumLedger& ledger, const Number& limit, std::optional<Seconds> time_budget) {
    const VerifyResult answer = state_.ask(ledger, limit, time_budget);
    if (answer.witness) state_.publish();
    state_.publish_new_bound();
    return answer.verdict;
  }

  Ending measure() {
    Bracket bracket({.tolerance = ComparisonState::tolerance,
                     .resolution = state_.resolution(),
                     .first_guess = 0x1p30 * state_.resolution(),
                     .position = tuning::compare::first_threshold_position});
    while (true) {
      bracket.raise(state_.observed());
      bracket.lower(state_.proved());
      if (bracket.met()) return Ending::done;
      if (state_.deadline.expired()) return Ending::timed_out;
      if (CellObjectives* by_cells = cells()) return bound_by_cells(state_, *by_cells);
      const std::optional<double> threshold = bracket.next();
      if (!threshold) return halve_boxes(state_, objectives_);
      const Verdict verdict = ask(state_.difference, Number(*threshold), bracket.time_budget());
      if (verdict == Verdict::sat) {
        bracket.raise(*threshold);
      } else if (!is_unsat(verdict)) {
        bracket.leave_open(*threshold, verdict);
      }
    }
  }

  Ending decide_limit() {
    if (CellObjectives* by_cells = cells()) return bound_by_cells(state_, *by_cells);
    const Verdict verdict = ask(state_.difference, *state_.options.at_most, {});
    return verdict == Verdict::unknown ? halve_boxes(state_, objectives_) : ending_of(verdict);
  }

  Ending decide_classes() {
    if (CellObjectives* by_cells = cells()) {
      if (const std::optional<Ending> ending = decide_classes_by_cells(state_, *by_cells)) return *ending;
    }
    state_.class_change = MaximumLedger(objectives_.class_change(), state_.class_change);
    return ending_of(ask(state_.class_change, Number(), {}));
  }

  ComparisonState& state_;
  PairObjectives& objectives_;
  bool looked_for_cells_ = false;
  std::unique_ptr<CellObjectives> cells_;
};

}  // namespace

Ending run_comparison(ComparisonState& state, PairObjectives& objectives) { return Comparer(state, objectives).run(); }

}  // namespace nir::verifier
