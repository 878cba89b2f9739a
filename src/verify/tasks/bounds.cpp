#include "src/verify/tasks/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/bounds.hpp>
#include <nir/diagnostic.hpp>
#include <nir/vnnlib.hpp>

#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/network/well_formed.hpp"
#include "src/verify/optimizer/alpha_crown.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/tasks/extremes.hpp"
#include "src/verify/tasks/prepared_network.hpp"
#include "src/verify/tasks/undefined.hpp"

namespace nir::verifier {
namespace {

Box bound_neurons(const Network& unfused, const FusedNetwork& network, const Box& inputs, const BoundsOptions& options,
                  std::shared_ptr<const RoundedBall> ball = nullptr) {
  require_ranges(inputs, network.input_size(), "input");
  const auto wanted = [&](std::size_t layer, std::span<const Neuron> unstable) {
    if (!options.all_layers && layer + 1 < network.layers.size()) return std::ranges::to<std::vector>(unstable);
    return std::ranges::to<std::vector<Neuron>>(std::views::iota(0UZ, network.layers[layer].size));
  };
  const Query none;
  const Problem problem{.query = none, .network = unfused, .fused = network};
  Subproblem whole(problem, {.inputs = inputs, .ball = std::move(ball)});
  Subproblem::Tightening how{.threads = options.threads, .stop = options.stop};
  if (options.method != BoundMethod::interval) how.by_crown = wanted;
  whole.tighten(how);
  if (options.method == BoundMethod::alpha && network.finite) {
    ParallelAlphaCrown optimiser(options.threads, options.stop, default_memory());
    how.by_lemmas = [&](const auto& snapshot, std::size_t layer, std::span<const Neuron> unstable) {
      return optimiser.prove(snapshot, layer, wanted(layer, unstable),
                             {.settings = tuning::optimizer::for_reported_bounds});
    };
    whole.tighten(how);
  }
  return whole.domain().pre_activations;
}

Box ranges_of(const FusedNetwork& network, const FusedLayer& layer, const Box& z) {
  if (network.finite) return ranges_after_curve(layer, z);
  return {.lower = std::vector(layer.size, -infinity), .upper = std::vector(layer.size, infinity)};
}

FusedNetwork fuse_for(const Network& network, const BoundsOptions& options) {
  FusedNetwork fused = fuse(network, options.all_layers ? Fusion::keep_every_layer : Fusion::merge_layers);
  return keeps_all_that_may_fail(network, fused) ? std::move(fused) : fuse(network, Fusion::keep_every_layer);
}

Bounds bounds_of(const Network& network, const FusedNetwork& fused, const Box& inputs, const Box& z,
                 const BoundsOptions& options) {
  const auto ranges = [&](LayerId id) {
    return id == Network::input ? inputs : ranges_of(fused, fused.layers[fused.layer_of[id]], z);
  };
  Bounds bounds{.output = ranges(network.output()), .arithmetic = network.arithmetic()};
  for (LayerId id = 0; options.all_layers && id < network.layers().size(); ++id) bounds.layers.push_back(ranges(id));
  forget_what_may_be_undefined(network, fused, z, bounds);
  return bounds;
}

CheckedBounds bounds_over(const Network& network, const Query& query, const BoundsOptions& options, bool checked) {
  const FusedNetwork fused = fuse_for(network, options);
  const auto ball = rounded_ball(query, network.input_size());
  Box neurons;
  CheckedBounds hull;
  for (Box inputs; const Region& region : query.regions) {
    enclose(region, inputs);
    Box z = bound_neurons(network, fused, inputs, options, ball);
    Bounds bounds = bounds_of(network, fused, inputs, z, options);
    if (neurons.lower.empty()) {
      neurons = std::move(z);
      hull.bounds = std::move(bounds);
      continue;
    }
    widen(neurons, z);
    if (hull.bounds.reason.empty()) hull.bounds.reason = bounds.reason;
    widen(hull.bounds.output, bounds.output);
    for (auto [kept, box] : std::views::zip(hull.bounds.layers, bounds.layers)) widen(kept, box);
  }
  if (!checked || !notes_rounding(network)) return hull;
  // An error is measured against at least the smaller end of its output's range.
  const auto sizes = [&](std::size_t samples) {
    std::vector<double> found = typical_sizes(query, network, samples);
    for (auto [size, lower, upper] : std::views::zip(found, hull.bounds.output.lower, hull.bounds.output.upper)) {
      size = std::max(size, std::min(std::abs(lower), std::abs(upper)));
    }
    return found;
  };
  hull.lost_precision = find_lost_precision({network, hull_of(query), ranges_in(fused, neurons)}, sizes);
  return hull;
}

}  // namespace

BoundsOptions until(const Deadline& deadline, BoundsOptions options) {
  if (options.timeout) options.stop = deadline.token();
  options.timeout.reset();
  if (options.method == BoundMethod::exact) options.method = BoundMethod::crown;
  return options;
}

CheckedBounds compute_checked_bounds(const Network& network, const Query& query, const BoundsOptions& options) {
  return bounds_over(network, without_empty_regions(query), options, true);
}

}  // namespace nir::verifier

namespace nir {

Bounds compute_bounds(const Network& network, const Box& inputs, const BoundsOptions& options) {
  if (options.method == BoundMethod::exact) {
    require_ranges(inputs, network.input_size(), "input");
    std::vector<InputRange> box;
    for (const auto [lower, upper] : std::views::zip(inputs.lower, inputs.upper)) {
      box.push_back({Number(lower), Number(upper)});
    }
    return compute_bounds(network, box_query(std::move(box), network.output_size()), options);
  }
  const verifier::Deadline deadline({.timeout = options.timeout, .stop = options.stop});
  const BoundsOptions own = verifier::until(deadline, options);
  const verifier::FusedNetwork fused = verifier::fuse_for(network, own);
  return verifier::bounds_of(network, fused, inputs, verifier::bound_neurons(network, fused, inputs, own), own);
}

Bounds compute_bounds(const Network& network, const Query& query, const BoundsOptions& options) {
  const Query nonempty = verifier::without_empty_regions(query);
  const verifier::Deadline deadline({.timeout = options.timeout, .stop = options.stop});
  Bounds bounds = verifier::bounds_over(network, nonempty, verifier::until(deadline, options), false).bounds;
  if (options.method != BoundMethod::exact) return bounds;
  BoundsOptions rest = options;
  rest.timeout = deadline.rest().timeout;
  const verifier::PreparedNetwork prepared(network);
  verifier::close_in_on_extremes(network, prepared.runnable(), nonempty, rest, bounds);
  return bounds;
}

}  // namespace nir
