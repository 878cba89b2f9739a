#include "src/verify/bounds/sweep.hpp"

#include <utility>

#include "src/verify/resources/threads.hpp"

namespace nir::verifier {

Sweep::Sweep(const FusedNetwork& network, unsigned threads, std::stop_token stop, std::size_t memory)
    : threads_(thread_count(threads, bytes_per_thread(network), memory)),
      stop_(std::move(stop)),
      relaxation_(network) {}

bool Sweep::run(Domain& domain, const Plan& plan) {
  Box& z = domain.pre_activations;
  relaxation_.set_ball(domain.ball.get());
  return relaxation_.sweep(domain.inputs, z, {.log = plan.log}, [&](std::size_t layer) {
    const FusedLayer& at = relaxation_.network().layers[layer];
    // Next to the input IBP is exact for a box.
    const bool passes_help = (layer > 1 || at.terms.size() > 1 || domain.ball) && at.kind != LayerKind::product &&
                             at.kind != LayerKind::opaque;
    if (passes_help && plan.by_crown) {
      if (!crown_) crown_.emplace(relaxation_, stop_);
      const std::vector<Neuron> neurons = plan.by_crown(layer, relaxation_.find_unstable(layer, z));
      crown_->tighten({.layer = layer, .neurons = neurons, .threads = threads_}, z);
    }
    if (plan.log) plan.log->bounded(layer, 0, z);
    if (passes_help && plan.refine && !relaxation_.has_empty_range(layer, z)) {
      plan.refine(layer, relaxation_.find_unstable(layer, z));
    }
  });
}

}  // namespace nir::verifier
