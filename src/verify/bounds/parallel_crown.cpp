#include "src/verify/bounds/parallel_crown.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "src/verify/network/fused/receptive_field.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

ParallelCrown::ParallelCrown(const Relaxation& relaxation, std::stop_token stop)
    : relaxation_(&relaxation), stop_(std::move(stop)), has_convolution_(has_convolution(relaxation.network())) {
  passes_.emplace_back(relaxation);
}

bool ParallelCrown::tighten(const Job& job, Box& z) {
  constexpr std::size_t run = Crown::max_neurons;
  std::span<const Neuron> neurons = job.neurons;
  if (neurons.empty()) return true;
  if (has_convolution_ && neurons.size() > run) {
    sorted_.assign(neurons.begin(), neurons.end());
    sort_by_position(relaxation_->network(), job.layer, sorted_);
    neurons = sorted_;
  }
  std::atomic<std::size_t> next = 0;
  std::mutex observing;
  const auto work = [&](Crown& pass) {
    for (std::size_t first = next.fetch_add(run); first < neurons.size(); first = next.fetch_add(run)) {
      if (stop_.stop_requested()) break;
      const std::span<const Neuron> block = neurons.subspan(first, std::min(run, neurons.size() - first));
      if (!pass.tighten(job.layer, block, job.cuts, z)) return false;
      const std::scoped_lock lock(observing);
      if (job.observer) job.observer(pass, block);
    }
    return true;
  };
  const std::size_t threads = std::min(job.threads, 1 + (neurons.size() / run / tuning::crown::passes_per_thread));
  while (passes_.size() < threads) passes_.emplace_back(*relaxation_);
  std::atomic<bool> possible = true;
  run_on_threads(threads, [&](std::size_t thread) {
    if (!work(passes_[thread])) possible = false;
  });
  return possible;
}

double ParallelCrown::operations() const {
  double total = 0;
  for (const Crown& pass : passes_) total += pass.operations();
  return total;
}

}  // namespace nir::verifier
