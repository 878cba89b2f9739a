#include "src/verify/optimizer/case_tightener.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "src/verify/resources/threads.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

CaseOptimum optimum_of(const dual::Solver& solver, const dual::Subnetwork& subnetwork, const dual::Branch& root,
                       std::size_t lane) {
  CaseOptimum optimum{.case_index = *root.leaf->lemma()->goal().case_index,
                      .proved = root.leaf->bound(),
                      .bound = root.bound,
                      .lift = root.lift,
                      .spread = solver.spread(lane),
                      .entries = subnetwork.entries,
                      .weights = root.weights.empty() ? std::vector{1.0F} : root.weights};
  for (dual::UnstableId unstable_id = 0; unstable_id < subnetwork.unstable.size(); ++unstable_id) {
    const dual::Subnetwork::UnstableNeuron& neuron = subnetwork.unstable[unstable_id];
    const float a = solver.coefficient(unstable_id)[lane];
    const LayerKind kind = subnetwork.layer_of(unstable_id).kind;
    // The line on a ReLU's inner side does not depend on its range.
    const float cost =
        (kind == LayerKind::relu && a * (1 - neuron.negative_slope) > 0 ? 0 : std::abs(a)) * neuron.lines.gap;
    optimum.neurons.push_back({.id = neuron.id, .alpha = root.alphas[unstable_id], .cost = cost});
  }
  for (const dual::Branch::SplitRange& split : root.splits) optimum.neurons[split.unstable_id].beta = split.beta;
  return optimum;
}

/// Both ends of the neurons that cost the most, in whole batches. The first layer is left to its hull.
std::vector<Lemma::Goal> dearest_ends(const FusedNetwork& network, const CaseOptimum& optimum) {
  std::vector<CaseOptimum::Neuron> neurons;
  double left = 0;
  for (const CaseOptimum::Neuron& neuron : optimum.neurons) {
    if (layer_at(network, neuron.id) == 1 || !(neuron.cost > 0) || !std::isfinite(neuron.cost)) continue;
    neurons.push_back(neuron);
    left += tuning::one_case::share_of_cost * neuron.cost;
  }
  std::ranges::sort(neurons, std::greater(), &CaseOptimum::Neuron::cost);
  const std::size_t affordable = tuning::one_case::most_work / (optimum.entries + 1);
  std::vector<Lemma::Goal> goals;
  for (const CaseOptimum::Neuron& neuron : neurons) {
    if (!goals.empty() && goals.size() % dual::block_lanes == 0 && (left <= 0 || goals.size() > affordable)) break;
    left -= neuron.cost;
    for (const bool negated : {false, true}) {
      goals.push_back({.case_index = optimum.case_index, .objective = {{.id = neuron.id, .negated = negated}}});
    }
  }
  return goals;
}

/// The nearer a case is to being refuted, the less room it leaves, and the larger is its best multiplier.
float first_multiplier(const CaseOptimum& optimum, const Lemma& lemma) {
  const Box& z = lemma.snapshot().domain().pre_activations;
  const NeuronId id = lemma.goal().objective->id;
  const double gap = std::abs(optimum.bound);
  const double room = std::sqrt(gap * (optimum.spread + gap)) + 1e-20;
  return static_cast<float>(tuning::one_case::first_multiplier * (z.upper[id] - z.lower[id]) / room);
}

}  // namespace

void start_from(const CaseOptimum& optimum, const dual::Subnetwork& subnetwork, dual::Branch& root, float factor) {
  auto known = optimum.neurons.begin();
  auto split = root.splits.begin();
  for (dual::UnstableId unstable_id = 0; unstable_id < subnetwork.unstable.size(); ++unstable_id) {
    const NeuronId id = subnetwork.unstable[unstable_id].id;
    while (known != optimum.neurons.end() && known->id < id) ++known;
    while (split != root.splits.end() && split->unstable_id < unstable_id) ++split;
    if (known == optimum.neurons.end() || known->id != id) continue;
    root.alphas[unstable_id] = known->alpha;
    if (split != root.splits.end() && split->unstable_id == unstable_id) split->beta = factor * known->beta;
  }
  root.lift = optimum.lift;
  if (root.weights.empty()) return;
  root.weights.assign(root.weights.size() - optimum.weights.size(), 1);
  for (const float weight : optimum.weights) root.weights.push_back(factor * weight);
}

std::vector<CaseOptimum> CaseTightener::optimise(Subproblem& subproblem, const CaseOptimum* start) {
  cases_.reset();
  cases_ = start_lemmas(subproblem.snapshot(), cases_of(subproblem.domain()), memory_, stop_);
  if (!cases_) return {};
  if (start != nullptr) start_from(*start, cases_->subnetwork, cases_->roots.front());
  std::vector<CaseOptimum> optima;
  for (const std::span batch : std::span(cases_->roots) | std::views::chunk(dual::block_lanes)) {
    bounder_.bound(cases_->subnetwork, batch,
                   {.settings = start == nullptr ? tuning::optimizer::for_cases : tuning::one_case::for_case,
                    .first_layer = FirstLayer::hull});
    for (std::size_t lane = 0; lane < batch.size(); ++lane) {
      const dual::Branch& root = batch[lane];
      if (!(root.leaf->bound() > 0)) optima.push_back(optimum_of(bounder_.solver(), cases_->subnetwork, root, lane));
      root.leaf->hand_in();
    }
  }
  subproblem.apply(cases_->lemmas);
  return optima;
}

void CaseTightener::tighten_once(Subproblem& subproblem, const CaseOptimum& optimum) {
  const std::shared_ptr<const Snapshot> snapshot = subproblem.snapshot();
  cases_.reset();
  std::optional set = start_lemmas(snapshot, dearest_ends(snapshot->problem().fused, optimum), memory_, stop_);
  if (!set) return;
  for (const std::span batch : std::span(set->roots) | std::views::chunk(dual::block_lanes)) {
    if (stop_.stop_requested()) return;
    for (dual::Branch& root : batch) {
      start_from(optimum, set->subnetwork, root, first_multiplier(optimum, *root.leaf->lemma()));
    }
    bounder_.bound(set->subnetwork, batch,
                   {.settings = tuning::one_case::for_neurons, .first_layer = FirstLayer::hull});
    for (const dual::Branch& root : batch) root.leaf->hand_in();
  }
  subproblem.apply(set->lemmas);
}

// Strong branching: both halves of the dearest neurons are optimised in one batch.
std::optional<SplitOfNeuron> CaseTightener::choose_split(const CaseOptimum& optimum) {
  const dual::Subnetwork& subnetwork = cases_->subnetwork;
  std::vector<dual::UnstableId> order;
  for (dual::UnstableId unstable_id = 0; unstable_id < subnetwork.unstable.size(); ++unstable_id) {
    if (optimum.neurons[unstable_id].cost > 0) order.push_back(unstable_id);
  }
  std::ranges::sort(order, std::greater(),
                    [&](dual::UnstableId unstable_id) { return optimum.neurons[unstable_id].cost; });
  std::vector<dual::Branch> halves;
  std::vector<SplitOfNeuron> splits;
  for (const dual::UnstableId unstable_id : order) {
    const Interval range = subnetwork.unstable[unstable_id].range;
    const std::optional<Split> where = dual::split_of(subnetwork, unstable_id, range);
    if (!where) continue;
    splits.push_back({.id = subnetwork.unstable[unstable_id].id, .at = where->end_of_lower});
    for (const Interval half : {Interval{.lower = range.lower, .upper = where->end_of_lower},
                                Interval{.lower = where->start_of_upper, .upper = range.upper}}) {
      halves.emplace_back(cases_->roots.front()).set_range(unstable_id, half);
    }
    if (halves.size() == dual::block_lanes) break;
  }
  if (halves.empty()) return std::nullopt;
  dual::Solver& solver = bounder_.solver();
  solver.load(subnetwork, halves);
  solver.optimise(tuning::one_case::for_halves);
  const auto gain = [&](std::size_t lane) {
    return std::max(0.0F, std::min(solver.bound(lane), 0.0F) - optimum.bound) -
           (tuning::one_case::least_gain * optimum.bound);
  };
  const auto merit = [&](std::size_t i) { return gain(2 * i) * gain((2 * i) + 1); };
  return splits[std::ranges::max(std::views::iota(0UZ, splits.size()), {}, merit)];
}

void CaseTightener::tighten(Subproblem& subproblem, CaseOptimum& optimum) {
  optimum.best_split.reset();
  for (float before = -std::numeric_limits<float>::infinity(); !subproblem.proved(); before = optimum.bound) {
    std::vector<CaseOptimum> optima = optimise(subproblem, &optimum);
    if (optima.empty()) return;
    optimum = std::move(optima.front());
    const bool goes_on = optimum.bound < 0 && optimum.bound > tuning::one_case::least_progress * before;
    if (!goes_on) {
      optimum.best_split = choose_split(optimum);
      return;
    }
    tighten_once(subproblem, optimum);
  }
}

bool CaseTightener::pays(const Problem& problem, Domain domain, const CaseOptimum& optimum) {
  const bool is_near = -optimum.bound < tuning::one_case::widest_gap * optimum.spread;
  const bool has_products = std::ranges::contains(problem.fused.layers, LayerKind::product, &FusedLayer::kind);
  if (!is_near || has_products || dearest_ends(problem.fused, optimum).empty()) return false;
  domain.cases = {optimum.case_index};
  Subproblem trial(problem, std::move(domain));
  tighten_once(trial, optimum);
  if (trial.proved()) return true;
  const std::vector<CaseOptimum> after = optimise(trial, &optimum);
  return trial.proved() || (!after.empty() && after.front().bound > tuning::one_case::least_progress * optimum.bound);
}

}  // namespace nir::verifier
