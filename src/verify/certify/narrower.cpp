#include "src/verify/certify/narrower.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <variant>

#include "src/verify/resources/threads.hpp"

namespace nir::verifier {
namespace {

/// A thread is not worth starting for less.
constexpr std::size_t passes_per_thread = 8;

/// Points that are near in the plane mostly stay so along the Z curve.
std::uint64_t z_order(std::uint64_t y, std::uint64_t x) {
  std::uint64_t code = 0;
  for (unsigned bit = 0; ((y | x) >> bit) != 0 && bit < 32; ++bit) {
    code |= ((((y >> bit) & 1) << 1) | ((x >> bit) & 1)) << (2 * bit);
  }
  return code;
}

/// Follows sparse maps back to a convolution. Zero if there is none.
std::uint64_t position_of(const FusedNetwork& network, std::size_t stage, std::size_t neuron) {
  const StageTerm* onward = nullptr;
  for (const StageTerm& term : network.stages[stage].terms) {
    if (const auto* map = std::get_if<ConvolutionMap>(&term.map)) {
      return z_order(neuron / map->width.output % map->height.output, neuron % map->width.output);
    }
    const auto* sparse = std::get_if<SparseMap>(&term.map);
    if (sparse != nullptr && sparse->row_starts[neuron] < sparse->row_starts[neuron + 1]) onward = &term;
  }
  if (onward == nullptr) return 0;
  const auto& sparse = std::get<SparseMap>(onward->map);
  return position_of(network, onward->source, sparse.entries[sparse.row_starts[neuron]].column);
}

}  // namespace

bool has_convolution(const FusedNetwork& network) {
  const auto convolves = [](const StageTerm& term) { return std::holds_alternative<ConvolutionMap>(term.map); };
  return std::ranges::any_of(network.stages,
                             [&](const Stage& stage) { return std::ranges::any_of(stage.terms, convolves); });
}

void sort_by_position(const FusedNetwork& network, std::size_t stage, std::span<Neuron> neurons) {
  std::vector<std::pair<std::uint64_t, Neuron>> placed;
  for (const Neuron neuron : neurons) placed.emplace_back(position_of(network, stage, neuron), neuron);
  std::ranges::sort(placed);
  for (std::size_t i = 0; i < neurons.size(); ++i) neurons[i] = placed[i].second;
}

Narrower::Narrower(const Relaxation& relaxation, std::stop_token stop)
    : relaxation_(&relaxation), stop_(std::move(stop)), has_convolution_(has_convolution(relaxation.network())) {
  passes_.emplace_back(relaxation);
}

bool Narrower::narrow(const Job& job, Box& z) {
  constexpr std::size_t run = BackSubstitution::max_neurons;
  std::span<const Neuron> neurons = job.neurons;
  if (neurons.empty()) return true;
  if (has_convolution_ && neurons.size() > run) {
    sorted_.assign(neurons.begin(), neurons.end());
    sort_by_position(relaxation_->network(), job.stage, sorted_);
    neurons = sorted_;
  }
  std::atomic<std::size_t> next = 0;
  std::mutex observing;
  const auto work = [&](BackSubstitution& pass) {
    for (std::size_t first = next.fetch_add(run); first < neurons.size(); first = next.fetch_add(run)) {
      if (stop_.stop_requested()) break;
      const std::span<const Neuron> block = neurons.subspan(first, std::min(run, neurons.size() - first));
      if (!pass.narrow(job.stage, block, job.cuts, z)) return false;
      const std::scoped_lock lock(observing);
      if (job.observer) job.observer(pass, block);
    }
    return true;
  };
  const std::size_t threads = std::min(job.threads, 1 + (neurons.size() / run / passes_per_thread));
  while (passes_.size() < threads) passes_.emplace_back(*relaxation_);
  std::atomic<bool> possible = true;
  run_on_threads(threads, [&](std::size_t thread) {
    if (!work(passes_[thread])) possible = false;
  });
  return possible;
}

double Narrower::operations() const {
  double total = 0;
  for (const BackSubstitution& pass : passes_) total += pass.operations();
  return total;
}

}  // namespace nir::verifier
