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

bool has_empty_range(const FusedLayer& layer, const Box& z) {
  return std::ranges::any_of(std::views::iota(layer.offset, layer.offset + layer.size),
                             [&](std::size_t id) { return z.lower[id] > z.upper[id]; });
}

}  // namespace

Sweep::Sweep(const FusedNetwork& network, unsigned threads, std::stop_token stop, std::size_t memory)
    : network_(network), threads_(threads), memory_(memory), stop_(std::move(stop)), relaxation_(network) {}

// A pass keeps about four blocks for each neuron.
std::size_t Sweep::bytes_per_thread() const { return 4 * network_.neuron_count * max_block_bytes; }

void Sweep::tighten_by_crown(std::size_t layer, std::span<const Neuron> neurons, Box& z) {
  const std::size_t threads = thread_count(threads_, bytes_per_thread(), memory_);
  if (!crown_) crown_.emplace(relaxation_, stop_);
  crown_->tighten({.layer = layer, .neurons = neurons, .threads = threads}, z);
}

void Sweep::tighten_by_alpha_crown(std::size_t layer, std::vector<Neuron> neurons, const Plan& plan, Domain& domain) {
  if (neurons.empty() || stop_.stop_requested()) return;
  sort_by_position(network_, layer, neurons);
  // Splits fill a batch with fewer neurons.
  const std::size_t least_run = plan.effort.splits.empty() ? AlphaCrown::max_neurons : 1;
  const std::size_t parts = ((neurons.size() - 1) / least_run) + 1;
  const std::size_t bytes = bytes_per_thread() + std::min(plan.subnetwork_bytes, memory_);
  const std::size_t threads = std::min(thread_count(threads_, bytes, memory_), parts);
  const std::size_t run = std::min(neurons_per_subnetwork, (((parts - 1) / threads) + 1) * least_run);
  while (optimisers_.size() < threads) optimisers_.emplace_back(network_, memory_, stop_);

  Box narrowed = domain.pre_activations;
  std::atomic<std::size_t> next = 0;
  run_on_threads(threads, [&](std::size_t thread) {
    AlphaCrown& optimiser = optimisers_[thread];
    optimiser.set_domain(domain);
    for (std::size_t first = next.fetch_add(run); first < neurons.size(); first = next.fetch_add(run)) {
      if (stop_.stop_requested()) return;
      optimiser.narrow(layer, std::span(neurons).subspan(first, std::min(run, neurons.size() - first)), plan.effort,
                        narrowed);
    }
  });
  domain.pre_activations = std::move(narrowed);
}

bool Sweep::run(Domain& domain, const Plan& plan) {
  Box& z = domain.pre_activations;
  if (z.lower.empty()) Relaxation::reset(network_, z);
  relaxation_.set_inputs(domain.inputs);
  for (std::size_t layer = 1; layer < network_.layers.size(); ++layer) {
    const auto choose = [&](const Choice& choice) { return choice(layer, relaxation_.find_unstable(layer, z)); };
    const FusedLayer& at = network_.layers[layer];
    relaxation_.tighten_by_ibp(layer, relaxation_.all(layer), z);
    // Next to the input intervals are exact.
    const bool passes_help =
        (layer > 1 || at.terms.size() > 1) && at.kind != LayerKind::product && at.kind != LayerKind::opaque;
    if (passes_help && plan.by_crown) tighten_by_crown(layer, choose(plan.by_crown), z);
    if (has_empty_range(at, z)) return false;
    if (passes_help && plan.by_alpha_crown) tighten_by_alpha_crown(layer, choose(plan.by_alpha_crown), plan, domain);
    if (has_empty_range(at, z)) return false;
    relaxation_.relax(layer, z);
  }
  return true;
}

}  // namespace nir::verifier
