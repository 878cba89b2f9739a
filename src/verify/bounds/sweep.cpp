#include "src/verify/bounds/sweep.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>
#include <utility>

#include "src/verify/network/fused/receptive_field.hpp"
#include "src/verify/resources/threads.hpp"

namespace nir::verifier {
namespace {

/// So many neurons share the cost of extracting what they depend on.
constexpr std::size_t neurons_per_subnetwork = 4 * AlphaCrown::max_neurons;

bool has_empty_range(const Stage& stage, const Box& z) {
  return std::ranges::any_of(std::views::iota(stage.offset, stage.offset + stage.size),
                             [&](std::size_t place) { return z.lower[place] > z.upper[place]; });
}

}  // namespace

Sweep::Sweep(const FusedNetwork& network, unsigned threads, std::stop_token stop, std::size_t memory)
    : network_(network), threads_(threads), memory_(memory), stop_(std::move(stop)), relaxation_(network) {}

// A pass keeps about four blocks for each neuron.
std::size_t Sweep::bytes_per_thread() const { return 4 * network_.neuron_count * max_block_bytes; }

void Sweep::narrow_by_lines(std::size_t stage, std::span<const Neuron> neurons, Box& z) {
  const std::size_t threads = thread_count(threads_, bytes_per_thread(), memory_);
  if (!narrower_) narrower_.emplace(relaxation_, stop_);
  narrower_->narrow({.stage = stage, .neurons = neurons, .threads = threads}, z);
}

void Sweep::narrow_by_alpha_crown(std::size_t stage, std::vector<Neuron> neurons, const Plan& plan, Domain& domain) {
  if (neurons.empty() || stop_.stop_requested()) return;
  sort_by_position(network_, stage, neurons);
  // Splits fill a batch with fewer neurons.
  const std::size_t least_run = plan.effort.splits.empty() ? AlphaCrown::max_neurons : 1;
  const std::size_t parts = ((neurons.size() - 1) / least_run) + 1;
  const std::size_t bytes = bytes_per_thread() + std::min(plan.subnetwork_bytes, memory_);
  const std::size_t threads = std::min(thread_count(threads_, bytes, memory_), parts);
  const std::size_t run = std::min(neurons_per_subnetwork, (((parts - 1) / threads) + 1) * least_run);
  while (optimisers_.size() < threads) optimisers_.emplace_back(network_, memory_, stop_);

  Box narrowed = domain.neurons;
  std::atomic<std::size_t> next = 0;
  run_on_threads(threads, [&](std::size_t thread) {
    AlphaCrown& optimiser = optimisers_[thread];
    optimiser.set_domain(domain);
    for (std::size_t first = next.fetch_add(run); first < neurons.size(); first = next.fetch_add(run)) {
      if (stop_.stop_requested()) return;
      optimiser.narrow(stage, std::span(neurons).subspan(first, std::min(run, neurons.size() - first)), plan.effort,
                       narrowed);
    }
  });
  domain.neurons = std::move(narrowed);
}

bool Sweep::run(Domain& domain, const Plan& plan) {
  Box& z = domain.neurons;
  if (z.lower.empty()) Relaxation::reset(network_, z);
  relaxation_.set_inputs(domain.inputs);
  for (std::size_t stage = 1; stage < network_.stages.size(); ++stage) {
    const auto choose = [&](const Choice& choice) { return choice(stage, relaxation_.find_unstable(stage, z)); };
    const Stage& at = network_.stages[stage];
    relaxation_.narrow_by_intervals(stage, relaxation_.all(stage), z);
    // Next to the input intervals are exact.
    const bool passes_help =
        (stage > 1 || at.terms.size() > 1) && at.kind != StageKind::product && at.kind != StageKind::opaque;
    if (passes_help && plan.by_lines) narrow_by_lines(stage, choose(plan.by_lines), z);
    if (has_empty_range(at, z)) return false;
    if (passes_help && plan.by_alpha_crown) narrow_by_alpha_crown(stage, choose(plan.by_alpha_crown), plan, domain);
    if (has_empty_range(at, z)) return false;
    relaxation_.relax(stage, z);
  }
  return true;
}

}  // namespace nir::verifier
