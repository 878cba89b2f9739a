#include "src/verify/search/tactics/step_tactic.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "src/verify/optimizer/alpha_crown.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

bool is_comparison(const FusedLayer& layer) {
  return layer.kind == LayerKind::curve && layer.curve != Curve::quantize &&
         rule_of(layer.curve).kind == CurveKind::step;
}

/// The curves that read ReLUs and nothing else. Before them alpha-CROWN has slopes to choose, and after them it has
/// not.
std::vector<bool> find_first_curves(const FusedNetwork& network) {
  std::vector<bool> is_first(network.layers.size());
  std::vector<bool> follows_relu(network.layers.size());
  std::vector<bool> follows_curve(network.layers.size());
  for (std::size_t layer = 1; layer < network.layers.size(); ++layer) {
    const FusedLayer& at = network.layers[layer];
    for (const FusedTerm& term : at.terms) {
      if (follows_relu[term.source]) follows_relu[layer] = true;
      if (follows_curve[term.source]) follows_curve[layer] = true;
    }
    is_first[layer] = at.kind == LayerKind::curve && follows_relu[layer] && !follows_curve[layer];
    if (at.kind != LayerKind::relu) follows_curve[layer] = true;
    if (std::ranges::contains(at.slope_below_zero, 0.0)) follows_relu[layer] = true;
  }
  return is_first;
}

class StepTactic final : public Tactic {
 public:
  explicit StepTactic(TacticContext context)
      : context_(std::move(context)), network_(context_.problem.fused), is_first_(find_first_curves(network_)) {}

  bool works_on_roots() const override { return true; }

  void after_root(Subproblem& subproblem, Findings& /*findings*/) override {
    const std::size_t count = find_neurons(subproblem.domain().pre_activations);
    if (count == 0 || count > tuning::tightening::most_arguments_of_steps) return;
    const std::size_t memory = context_.memory / tuning::memory::bounding_divisor;
    ParallelAlphaCrown optimiser(context_.threads, context_.stop, memory);
    const auto optimise = [&](const auto& snapshot, std::size_t layer, std::span<const Neuron> unstable) {
      std::vector<Neuron> neurons;
      std::ranges::set_intersection(neurons_[layer], unstable, std::back_inserter(neurons));
      return optimiser.prove(snapshot, layer, std::move(neurons), {.settings = tuning::optimizer::for_steps});
    };
    subproblem.tighten({.by_lemmas = optimise, .threads = context_.threads, .stop = context_.stop, .memory = memory});
  }

 private:
  /// Finds the neurons of the first curves on which an unstable comparison depends, and the ReLUs before them.
  /// Returns the number of the former.
  std::size_t find_neurons(const Box& z) {
    neurons_.assign(network_.layers.size(), {});
    std::vector<bool> is_needed(network_.neuron_count);
    std::vector<Neuron> columns;
    std::size_t count = 0;
    for (std::size_t layer = network_.layers.size() - 1; layer > 0; --layer) {
      const FusedLayer& at = network_.layers[layer];
      std::vector<Neuron> rows;
      for (Neuron n = 0; n < at.size; ++n) {
        if ((is_comparison(at) || is_needed[at.offset + n]) && varies(at, n, z)) rows.push_back(n);
      }
      if (rows.empty()) continue;
      for (const FusedTerm& term : at.terms) {
        reached_columns(term, rows, columns);
        for (const Neuron column : columns) is_needed[network_.layers[term.source].offset + column] = true;
      }
      if (is_first_[layer]) {
        count += rows.size();
        neurons_[layer] = std::move(rows);
      } else if (at.kind == LayerKind::relu && count > 0) {
        neurons_[layer] = std::move(rows);
      }
    }
    return count;
  }

  static bool varies(const FusedLayer& layer, Neuron neuron, const Box& z) {
    const Interval values = range_after_curve(layer, neuron, z);
    return values.lower != values.upper;
  }

  TacticContext context_;
  const FusedNetwork& network_;
  std::vector<bool> is_first_;
  std::vector<std::vector<Neuron>> neurons_;  // By layer.
};

}  // namespace

std::unique_ptr<Tactic> make_step_tactic(const TacticContext& context) {
  return std::ranges::any_of(context.problem.fused.layers, is_comparison) ? std::make_unique<StepTactic>(context)
                                                                          : nullptr;
}

}  // namespace nir::verifier
