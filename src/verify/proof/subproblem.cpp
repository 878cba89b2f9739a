#include "src/verify/proof/subproblem.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "src/verify/bounds/lattice.hpp"
#include "src/verify/bounds/propagator.hpp"

namespace nir::verifier {

std::shared_ptr<const Snapshot> Subproblem::snapshot() {
  if (!identity_) identity_ = std::make_shared<char>();
  const std::shared_ptr<Snapshot> snapshot(new Snapshot);
  snapshot->problem_ = problem_;
  snapshot->domain_ = domain_;
  snapshot->subproblem_ = identity_;
  if (transcript_) {
    snapshot->recorder_ = &transcript_->recorder();
    snapshot->mark_ = transcript_->mark();
  }
  return snapshot;
}

void Subproblem::close_as_empty() {
  domain_.cases.clear();
  if (transcript_) transcript_->keep_all();
}

void Subproblem::close_case(const Lemma& lemma) {
  if (!(lemma.bound() > 0) || std::erase(domain_.cases, *lemma.goal().case_index) == 0 || !transcript_) return;
  transcript_->keep_up_to(lemma.snapshot().mark_);
  transcript_->add_lemma(lemma.chunks(0), true);
}

// Returns whether the bound is new.
bool Subproblem::tighten_by(const Lemma& lemma) {
  const std::optional<std::uint32_t> assumed = lemma.goal().case_index;
  if (assumed && domain_.cases != std::vector{*assumed}) return false;
  const auto [id, negated] = *lemma.goal().objective;
  double& lower = domain_.pre_activations.lower[id];
  double& upper = domain_.pre_activations.upper[id];
  const double bound = transcript_ ? loosened(lemma.bound(), negated ? -lower : upper) : lemma.bound();
  if (!(bound > (negated ? -upper : lower))) return false;
  const bool was_unstable = lower < 0 && upper > 0;
  (negated ? upper : lower) = negated ? -bound : bound;
  if (assumed && was_unstable && bound >= 0) domain_.splits.push_back(id);
  if (transcript_) transcript_->add_lemma(lemma.chunks(bound), false);
  if (lower > upper) close_as_empty();
  return true;
}

void Subproblem::apply(std::span<const std::shared_ptr<const Lemma>> lemmas) {
  bool tightened = false;
  for (const std::shared_ptr<const Lemma>& lemma : lemmas) {
    if (lemma->snapshot().subproblem_ != identity_) continue;
    if (lemma->goal().objective) {
      tightened = tighten_by(*lemma) || tightened;
    } else {
      close_case(*lemma);
    }
  }
  if (tightened && transcript_) transcript_->update();
}

void Subproblem::tighten(const Tightening& how) {
  if (transcript_) transcript_->mark();
  Sweep::Plan plan{.by_crown = how.by_crown, .log = transcript_.get()};
  if (how.by_lemmas) {
    plan.refine = [&](std::size_t layer, std::span<const Neuron> unstable) {
      apply(how.by_lemmas(snapshot(), layer, unstable));
    };
  }
  if (std::exchange(entry_.in_step, true)) throw std::logic_error("a subproblem is tightened in the middle of a step");
  if (!Sweep(problem_->fused, how.threads, how.stop, how.memory).run(domain_, plan)) close_as_empty();
  if (!transcript_ && !proved() && is_defined(problem_->fused, domain_.pre_activations)) {
    drop_cases_by_ranges(problem_->fused, problem_->query, domain_);
  }
  entry_.in_step = false;
}

void Subproblem::round_inwards() { verifier::round_inwards(*problem_, domain_); }

}  // namespace nir::verifier
