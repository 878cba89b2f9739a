#include "src/verify/proof/ledger.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "src/verify/bounds/conditioning.hpp"

namespace nir::verifier {
namespace {

/// The checker adds up other terms in another order. A search for a proof file charges so many times its own rounding,
/// so that the checker, which charges only what it must, reaches every bound.
constexpr std::size_t margin_for_the_checker = 64;

std::atomic<std::uint64_t> ledgers_made = 0;

/// Empty if a proof file can cover the problem.
std::string obstacle_to_proof_file(const Problem& problem) {
  if (problem.network.arithmetic() != Arithmetic::real) {
    return fmt::format("a proof file covers real arithmetic, and this proof is in {} arithmetic",
                       to_string(problem.network.arithmetic()));
  }
  if (problem.query.ball) return "a proof file does not cover a ball";
  if (std::ranges::any_of(problem.input_types, is_integer)) return "a proof file does not cover integer inputs";
  for (const FusedLayer& layer : problem.fused.layers) {
    if (layer.kind == LayerKind::opaque) return "a proof file does not cover nodes that are run rather than bounded";
    if (!layer.noise.empty() || layer.rounds()) return "a proof file does not cover layers with noise";
    if (rule_of(layer.curve).kind == CurveKind::step) {
      return fmt::format("a proof file does not cover the step function \"{}\"", rule_of(layer.curve).name);
    }
  }
  return {};
}

FusedNetwork with_margin(FusedNetwork network) {
  network.longest_sum = margin_for_the_checker * (network.longest_sum + 8);
  return network;
}

Sizes sizes_for(const Problem& problem) {
  return std::bind_front(sizes_in, std::cref(problem.query), std::cref(problem.network));
}

}  // namespace

Ledger::Ledger(const Problem& problem, const VerifyOptions& options, PointOracle oracle)
    : serial_(++ledgers_made),
      options_(options),
      why_no_proof_(options.proof ? obstacle_to_proof_file(problem) : ""),
      with_margin_(options.proof && why_no_proof_.empty() ? std::optional(with_margin(problem.fused)) : std::nullopt),
      problem_{.query = problem.query,
               .network = problem.network,
               .fused = with_margin_ ? *with_margin_ : problem.fused,
               .input_types = problem.input_types,
               .written = problem.written,
               .known = with_margin_ ? nullptr : problem.known},  // A proof file must derive all of its bounds.
      ball_(rounded_ball(problem.query, problem.network.input_size())),
      oracle_(std::move(oracle)),
      recorder_(with_margin_ ? std::make_shared<Recorder>(problem_) : nullptr),
      checks_precision_(!options.arithmetic && notes_rounding(problem.network)),
      has_ranges_(problem.query.regions.size()) {}

bool Ledger::has_root(std::size_t attempt) const {
  const std::scoped_lock lock(mutex_);
  return accounts_.at(attempt).next_region < problem_.query.regions.size();
}

void Ledger::take_root(std::size_t attempt, std::size_t constraints, Subproblem& root) {
  if (root.entry_.in_step) throw std::logic_error("a subproblem is replaced in the middle of a step");
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_.at(attempt);
  const Region& region = problem_.query.regions.at(account.next_region);
  ++account.open;
  root = Subproblem(problem_, {.region = account.next_region, .ball = ball_});
  enclose(region, root.domain_.inputs);
  for (std::size_t taken = 0; account.next_case < region.cases.size() && (taken == 0 || taken < constraints);) {
    taken += region.cases[account.next_case].size();
    root.domain_.cases.push_back(static_cast<std::uint32_t>(account.next_case++));
  }
  if (account.next_case == region.cases.size()) {
    ++account.next_region;
    account.next_case = 0;
  }
  root.entry_.ledger = serial_;
  root.attempt_ = attempt;
  root.is_root_ = true;
  if (!recorder_) return;
  account.roots.push_back({.block = recorder_->add_blocks(1), .cases = root.domain_.cases.size()});
  root.transcript_ = std::make_unique<Transcript>(*recorder_, account.roots.back().block, problem_.fused);
}

// With the ranges of the last region, it sees whether the model's rounding is ordinary noise.
void Ledger::note_ranges(std::size_t region, const Box& z, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!checks_precision_ || has_ranges_[region]) return;
  has_ranges_[region] = true;
  if (ranges_.lower.empty()) ranges_ = z;
  widen(ranges_, z);
  if (++regions_with_ranges_ < has_ranges_.size()) return;
  lock.unlock();
  const Box hull = hull_of(problem_.query);
  const ProvedRanges proved{problem_.as_written(), hull, ranges_in(problem_.fused, ranges_)};
  const Sizes sizes = sizes_for(problem_);
  if (keeps_precision(proved, sizes) ||
      keeps_precision_in_each_region(proved.network, problem_.fused, problem_.query, sizes, stop)) {
    return;
  }
  lost_precision_ = blame_for_lost_precision(proved, sizes);
  has_lost_precision_ = true;
}

std::optional<Network> Ledger::with_rounding_as_noise() const {
  const std::scoped_lock lock(mutex_);
  if (!has_lost_precision_) return {};
  return verifier::with_rounding_as_noise(
      {problem_.as_written(), hull_of(problem_.query), ranges_in(problem_.fused, ranges_)}, sizes_for(problem_));
}

VerifyResult Ledger::conclude(VerifyResult found) {
  const std::scoped_lock lock(mutex_);
  found.why_no_proof = why_no_proof_;
  if (found.verdict == Verdict::unsat) found.verdict = Verdict::unknown;
  if (found.witness || provers_ > 0) return found;
  const std::size_t regions = problem_.query.regions.size();
  auto* const settled = std::ranges::find_if(accounts_, [&](const Account& account) {
    return account.next_region == regions && account.open == 0 && (problem_.fused.finite || regions == 0);
  });
  if (settled != accounts_.end() && checks_precision_ && regions_with_ranges_ < regions) {
    lost_precision_ =
        find_lost_precision(problem_.as_written(), problem_.fused, problem_.query, sizes_for(problem_), options_);
  }
  if (lost_precision_) {
    found.verdict = Verdict::unknown;
    found.lost_precision = lost_precision_;
    found.reason = to_string(*lost_precision_);
  } else if (settled != accounts_.end()) {
    found.verdict = Verdict::unsat;
    found.reason.clear();
    found.standing.reset();
    found.progress.proved_share = 1;
    if (recorder_) {
      recorder_->set_roots(settled->roots);
      found.proof.emplace(recorder_);
    }
  }
  return found;
}

}  // namespace nir::verifier
