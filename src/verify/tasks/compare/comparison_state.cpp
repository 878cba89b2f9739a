#include "src/verify/tasks/compare/comparison_state.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <nir/passes.hpp>

#include "src/passes/names.hpp"
#include "src/verify/proof/verdict.hpp"

namespace nir::verifier {

Ending ending_of(Verdict verdict) {
  if (verdict == Verdict::timed_out) return Ending::timed_out;
  return verdict == Verdict::unknown ? Ending::gave_up : Ending::done;
}

ComparisonState::ComparisonState(Graph first_model, const Graph& second_model, const Query& asked_region,
                                 const CompareOptions& asked)
    : options(asked),
      deadline(asked.search),
      region(asked_region),
      first(std::move(first_model)),
      second(passes::in_order_of(second_model, first)),
      pair(side_by_side(first, second)),
      sampler(pair) {}

VerifyResult ComparisonState::ask(MaximumLedger& ledger, const Number& limit, std::optional<Seconds> time_budget) {
  VerifyResult answer = ledger.ask(limit, time_budget);
  if (answer.witness) sampler.run(answer.witness->inputs);
  if (answer.verdict == Verdict::unknown) reason = answer.reason;
  return answer;
}

double ComparisonState::resolution() const {
  double largest = 0;
  for (const double output : sampler.worst().first) {
    largest = std::max(largest, std::isfinite(output) ? std::abs(output) : 0);
  }
  return 0x1p-30 * (largest > 0 ? largest : 1);
}

Number ComparisonState::target() const {
  if (options.at_most) return *options.at_most;
  const double known = std::max(observed(), reached);
  return Number(std::min(known + std::max(tolerance * known, resolution()), std::numeric_limits<double>::max()));
}

bool ComparisonState::limit_is_broken() const {
  if (!options.at_most || observed() < options.at_most->rounded_down()) return false;
  const Observation& seen = sampler.worst();
  return std::ranges::any_of(std::views::zip(seen.first, seen.second), [&](const auto& outputs) {
    const auto [one, other] = outputs;
    if (!std::isfinite(one) || !std::isfinite(other)) return difference_of(one, other) > 0;
    return Number(std::max(one, other)) - Number(std::min(one, other)) > *options.at_most;
  });
}

bool ComparisonState::limit_holds() const { return !options.at_most || is_unsat(difference.within(*options.at_most)); }

Verdict ComparisonState::proved_verdict() const {
  if (!limit_holds()) return Verdict::unknown;
  return options.at_most && !options.same_class ? difference.within(*options.at_most) : class_change.within(Number());
}

Comparison ComparisonState::result() const {
  Comparison comparison{
      .observed = sampler.worst(), .arithmetic = arithmetic, .lost_precision = lost_precision, .reason = reason};
  if (const double bound = std::max(proved(), observed()); std::isfinite(bound)) comparison.proved = bound;
  if (proved() < observed()) comparison.without_rounding = proved();
  if (limit_is_broken()) {
    comparison.verdict = Verdict::sat;
  } else if (options.same_class && sampler.class_change()) {
    comparison.verdict = Verdict::sat;
    comparison.observed = *sampler.class_change();
  } else if (options.at_most || options.same_class) {
    comparison.verdict = deadline.stopped() ? Verdict::unknown : Verdict::timed_out;
    if (deadline.stopped()) comparison.reason = "it was stopped";
  }
  if (!comparison.proved && comparison.reason.empty()) {
    comparison.reason = std::isinf(observed()) ? "only one of the models gives a finite number at this input"
                                               : "no bound has been found";
  }
  return comparison;
}

void ComparisonState::publish() const {
  if (options.on_progress) options.on_progress(result());
}

void ComparisonState::publish_new_bound() {
  if (proved() < std::exchange(published_bound_, proved())) publish();
}

}  // namespace nir::verifier
