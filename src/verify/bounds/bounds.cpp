#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include <fmt/format.h>
#include <nir/bounds.hpp>
#include <nir/diagnostic.hpp>

#include "src/verify/certify/narrower.hpp"
#include "src/verify/certify/rounding.hpp"
#include "src/verify/threads.hpp"

namespace nir::verifier {
namespace {

void check_fit(const Box& inputs, std::size_t size) {
  if (inputs.lower.size() != size || inputs.upper.size() != size) {
    throw Error(Failure::usage, "query-mismatch",
                fmt::format("the box has {} lower and {} upper bounds, but the model has {} inputs",
                            inputs.lower.size(), inputs.upper.size(), size));
  }
  for (std::size_t i = 0; i < size; ++i) {
    if (inputs.lower[i] <= inputs.upper[i]) continue;
    throw Error(Failure::usage, "empty-box",
                fmt::format("input {} has no value from {} to {}", i, inputs.lower[i], inputs.upper[i]));
  }
}

class Bounder {
 public:
  Bounder(const FusedNetwork& network, const BoundsOptions& options)
      : network_(network),
        options_(options),
        relaxation_(network),
        threads_(thread_count(options.threads, 2 * network.neuron_count * max_block_width * sizeof(Lanes))) {
    Relaxation::reset(network, z_);
  }

  void bound(const Box& inputs) {
    relaxation_.set_inputs(inputs);
    for (std::size_t stage = 1; stage < network_.stages.size(); ++stage) {
      relaxation_.narrow_by_intervals(stage, relaxation_.all(stage), z_);
      if (options_.method != BoundMethod::interval && stage > 1) {
        const bool reported = options_.all_layers || stage + 1 == network_.stages.size();
        narrow(stage, reported ? relaxation_.all(stage) : relaxation_.find_unstable(stage, z_));
      }
      relaxation_.relax(stage, z_);
    }
  }

  Box ranges(const Stage& stage) const {
    Box box{.lower = std::vector(stage.size, -infinity), .upper = std::vector(stage.size, infinity)};
    for (Neuron n = 0; n < stage.size && network_.finite; ++n) {
      std::tie(box.lower[n], box.upper[n]) = range_after_curve(stage, n, z_);
    }
    return box;
  }

 private:
  void narrow(std::size_t stage, std::span<const Neuron> neurons) {
    if (!narrower_) narrower_.emplace(relaxation_, options_.stop);
    narrower_->narrow({.stage = stage, .neurons = neurons, .threads = threads_}, z_);
  }

  const FusedNetwork& network_;
  const BoundsOptions& options_;
  Relaxation relaxation_;
  std::size_t threads_;
  std::optional<Narrower> narrower_;
  Box z_;
};

}  // namespace
}  // namespace nir::verifier

namespace nir {

Bounds compute_bounds(const Network& network, const Box& inputs, const BoundsOptions& options) {
  verifier::check_fit(inputs, network.input_size());
  using verifier::Fusion;
  const verifier::FusedNetwork fused =
      verifier::fuse(network, options.all_layers ? Fusion::keep_every_layer : Fusion::merge_layers);
  verifier::Bounder bounder(fused, options);
  bounder.bound(inputs);
  const auto ranges = [&](LayerId id) {
    return id == Network::input ? inputs : bounder.ranges(fused.stages[fused.stage_of[id]]);
  };
  Bounds bounds{.output = ranges(network.output())};
  for (LayerId id = 0; options.all_layers && id < network.layers().size(); ++id) bounds.layers.push_back(ranges(id));
  return bounds;
}

}  // namespace nir
