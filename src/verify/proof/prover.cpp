#include "src/verify/proof/prover.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace nir::verifier {
namespace {

std::atomic<std::uint64_t> provers_made = 0;

}  // namespace

Prover::Prover(Ledger& ledger, std::stop_token stop)
    : ledger_(ledger),
      stop_(std::move(stop)),
      propagator_(ledger.problem().fused, ledger.problem().query, stop_),
      lattice_(ledger.problem(), stop_),
      propagation_((++provers_made << 40) + 1) {
  const std::scoped_lock lock(ledger_.mutex_);
  ++ledger_.provers_;
}

Prover::~Prover() {
  const std::scoped_lock lock(ledger_.mutex_);
  for (std::size_t attempt = 0; attempt < Ledger::attempts; ++attempt) {
    ledger_.accounts_[attempt].open += opened_[attempt];
  }
  --ledger_.provers_;
}

Domain& Prover::domain_of(Subproblem& subproblem) const {
  if (subproblem.entry_.ledger != ledger_.serial_) throw std::logic_error("a subproblem is not open in this ledger");
  if (in_step_ || subproblem.entry_.in_step) throw std::logic_error("a step is taken in the middle of another");
  return subproblem.domain_;
}

void Prover::propagate(Subproblem& subproblem, PassObserver& observer, std::size_t threads) {
  Domain& domain = domain_of(subproblem);
  // Only a root that nothing has shrunk gets ranges that hold for its whole region.
  const bool is_whole_region = std::exchange(subproblem.is_root_, false) && domain.pre_activations.lower.empty() &&
                               ledger_.problem().input_types.empty();
  subproblem.propagation_ = ++propagation_;
  in_step_ = subproblem.entry_.in_step = true;
  propagator_.propagate(domain, observer, threads, subproblem.transcript_.get(), ledger_.problem().known);
  in_step_ = subproblem.entry_.in_step = false;
  if (subproblem.transcript_) subproblem.transcript_->keep_all();
  if (is_whole_region && !stop_.stop_requested()) ledger_.note_ranges(domain.region, domain.pre_activations, stop_);
}

void Prover::fork(Subproblem& subproblem, const Encoder& step, Subproblem& copy) {
  if (&copy == &subproblem || copy.entry_.in_step) throw std::logic_error("a split has no two halves");
  ++opened_[subproblem.attempt_];
  copy.entry_.ledger = ledger_.serial_;
  copy.attempt_ = subproblem.attempt_;
  copy.problem_ = subproblem.problem_;
  copy.domain_ = subproblem.domain_;
  copy.transcript_.reset();
  if (const std::unique_ptr<Transcript> whole = std::move(subproblem.transcript_)) {
    const Recorder::Block halves = whole->split(step);
    subproblem.transcript_ = std::make_unique<Transcript>(whole->recorder(), halves, ledger_.problem().fused);
    copy.transcript_ = std::make_unique<Transcript>(whole->recorder(), halves + 1, ledger_.problem().fused);
  }
  for (Subproblem* half : {&subproblem, &copy}) {
    half->is_root_ = false;
    half->propagation_ = 0;
    half->identity_.reset();
  }
}

void Prover::split(Subproblem& subproblem, InputSplit where, Subproblem& upper) {
  Domain& low = domain_of(subproblem);
  if (PassObserver nobody; subproblem.propagation_ != propagation_) propagate(subproblem, nobody);
  if (!std::isfinite(where.at)) throw std::logic_error("a split has no two halves");
  const double least = low.inputs.lower.at(where.input);
  const double most = low.inputs.upper[where.input];
  const bool is_integer = ledger_.problem().is_integer(where.input);
  const double below = std::min(std::max(least, is_integer ? std::floor(where.at) : where.at), most);
  const double above = is_integer ? std::min(std::floor(below) + 1, most) : below;

  Encoder step;
  if (subproblem.transcript_) step.tag(ProofStep::split).natural(where.input).real(below);
  fork(subproblem, step, upper);
  upper.domain_.inputs.lower[where.input] = above;
  low.inputs.upper[where.input] = below;
  for (Subproblem* half : {&subproblem, &upper}) {
    propagator_.clip_part(half->domain_, half->transcript_.get());
    if (half->transcript_) half->transcript_->keep_all();
  }
}

void Prover::split(Subproblem& subproblem, SplitOfNeuron where, Subproblem& upper) {
  Domain& low = domain_of(subproblem);
  const double above = where.start_of_upper_half(ledger_.problem().fused);
  Box& z = low.pre_activations;
  const bool is_inside = z.lower.at(where.id) <= where.at && above <= z.upper[where.id] && std::isfinite(where.at);
  if (!is_inside) throw std::logic_error("a split has no two halves");
  if (!std::ranges::contains(low.splits, where.id)) low.splits.push_back(where.id);

  Encoder step;
  if (subproblem.transcript_) {
    step.tag(ProofStep::split_neuron)
        .natural(subproblem.transcript_->recorder().neuron_number(where.id))
        .real(where.at);
  }
  fork(subproblem, step, upper);
  z.upper[where.id] = where.at;
  upper.domain_.pre_activations.lower[where.id] = above;
}

void Prover::split_cases(Subproblem& subproblem, Subproblem& rest) {
  std::vector<std::uint32_t>& cases = domain_of(subproblem).cases;
  if (cases.size() < 2) throw std::logic_error("a split has no two halves");
  fork(subproblem, Encoder().tag(ProofStep::split_cases).natural(cases.front()), rest);
  cases.resize(1);
  rest.domain_.cases.erase(rest.domain_.cases.begin());
}

Judgement Prover::enumerate_points(Subproblem& subproblem) {
  return lattice_.enumerate(domain_of(subproblem), ledger_.oracle_);
}

std::optional<Candidate> Prover::enumerate_steps(Subproblem& subproblem) {
  if (!steps_) steps_.emplace(ledger_.problem(), stop_);
  return steps_->decide(domain_of(subproblem));
}

bool Prover::settle(Subproblem& subproblem) {
  if (!subproblem.proved()) return false;
  if (subproblem.entry_.ledger != ledger_.serial_) return true;
  if (const std::unique_ptr<Transcript> transcript = std::move(subproblem.transcript_)) transcript->close();
  subproblem.entry_.ledger = 0;
  --opened_[subproblem.attempt_];
  return true;
}

}  // namespace nir::verifier
