#include "src/verify/search/tactics/tightening_tactic.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>
#include <ranges>
#include <utility>

#include "src/verify/optimizer/alpha_crown.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

constexpr double bytes_per_leaf = 1024;

/// The `count`-th highest score, but above zero, which leaves out the neurons that no case depends on.
float least_score_among(std::size_t count, std::vector<float> scores) {
  const auto last = scores.begin() + static_cast<std::ptrdiff_t>(std::min(count, scores.size()) - 1);
  std::ranges::nth_element(scores, last, std::greater());
  return std::max(*last, std::numeric_limits<float>::min());
}

}  // namespace

TighteningTactic::TighteningTactic(TacticContext context) : context_(std::move(context)) {}

TighteningTactic::Scores TighteningTactic::refute_cases(Subproblem& subproblem) const {
  std::vector<float> scores(context_.problem.fused.neuron_count);
  AlphaCrown optimiser(context_.memory / tuning::memory::bounding_divisor, context_.stop);
  subproblem.apply(optimiser.prove(subproblem.snapshot(), cases_of(subproblem.domain()),
                                   {.settings = tuning::optimizer::for_cases}, scores));
  return {.by_neuron = std::move(scores), .entries = optimiser.entries()};
}

// Each layer gets as many splits, since its bounds affect all later ones. Within it they are in proportion to score.
std::vector<std::size_t> TighteningTactic::allot_splits(const Scores& scores, unsigned effort) const {
  const std::vector<FusedLayer>& layers = context_.problem.fused.layers;
  const double work =
      tuning::tightening::first_splitting_work * std::pow(tuning::tightening::splitting_growth, effort - 2);
  const auto neurons = static_cast<double>(std::ranges::count_if(scores.by_neuron, [](float own) { return own > 0; }));
  const auto bytes_for_leaves = static_cast<double>(
      std::min(tuning::memory::most_bytes_for_leaves, context_.memory / tuning::memory::leaves_divisor));
  const double most_splits = bytes_for_leaves / (2 * (neurons + bytes_per_leaf));
  const double total =
      std::min(most_splits, work / static_cast<double>(scores.entries + tuning::tightening::split_overhead));
  std::vector<std::size_t> splits(scores.by_neuron.size());
  std::vector<std::pair<const FusedLayer*, double>> sums;
  for (const FusedLayer& layer : layers | std::views::drop(2)) {
    const double sum =
        std::ranges::fold_left(std::span(scores.by_neuron).subspan(layer.offset, layer.size), 0.0, std::plus());
    if (sum > 0 && std::isfinite(sum)) sums.emplace_back(&layer, sum);
  }
  for (const auto [layer, sum] : sums) {
    for (std::size_t id = layer->offset; id < layer->offset + layer->size; ++id) {
      splits[id] = static_cast<std::size_t>(total / static_cast<double>(sums.size()) * scores.by_neuron[id] / sum);
    }
  }
  return splits;
}

void TighteningTactic::tighten(Subproblem& subproblem, unsigned effort, Findings& /*findings*/) {
  if (effort > tuning::tightening::greatest_effort) return;
  const FusedNetwork& network = context_.problem.fused;
  const Scores scores = refute_cases(subproblem);
  if (subproblem.proved()) return;
  const auto scoring_at_least = [&](float least) {
    return [&, least](std::size_t layer, std::span<const Neuron> unstable) {
      std::vector<Neuron> neurons;
      std::ranges::copy_if(unstable, std::back_inserter(neurons), [&](Neuron neuron) {
        return scores.by_neuron[network.layers[layer].offset + neuron] >= least;
      });
      return neurons;
    };
  };
  const std::vector<std::size_t> splits = effort > 1 ? allot_splits(scores, effort) : std::vector<std::size_t>();
  const auto best = scoring_at_least(least_score_among(
      tuning::tightening::first_neuron_count << (tuning::tightening::neuron_count_doublings * (effort - 1)),
      scores.by_neuron));
  ParallelAlphaCrown optimiser(context_.threads, context_.stop, context_.memory / tuning::memory::bounding_divisor,
                               scores.entries * dual::bytes_per_entry);
  const auto optimise = [&](const auto& snapshot, std::size_t layer, std::span<const Neuron> unstable) {
    return optimiser.prove(
        snapshot, layer, best(layer, unstable),
        {.settings = effort > 1 ? tuning::optimizer::for_later_tightening : tuning::optimizer::for_first_tightening,
         .splits = splits});
  };
  subproblem.tighten({.by_crown = scoring_at_least(std::numeric_limits<float>::min()),
                      .by_lemmas = optimise,
                      .threads = context_.threads,
                      .stop = context_.stop,
                      .memory = context_.memory / tuning::memory::bounding_divisor});
  if (!subproblem.proved()) refute_cases(subproblem);
}

}  // namespace nir::verifier
