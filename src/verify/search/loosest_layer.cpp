#include "src/verify/search/loosest_layer.hpp"

#include <cmath>
#include <random>
#include <ranges>

#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/traversal.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t most_neurons = 1 << 20;

/// The node or the value that a layer stands for, or else the nearest one before it.
std::string name_of(const Network& network, LayerId id) {
  for (; id > Network::input; --id) {
    if (!network[id].values.empty()) return network[id].values.front().name;
    if (!network[id].origin.node.empty()) return network[id].origin.node;
  }
  return {};
}

}  // namespace

void find_loosest_layer(const Problem& problem, const Domain& root, Standing& standing) {
  const Network& network = problem.network;
  if (problem.fused.neuron_count > most_neurons || has_opaque_layer(network)) return;
  Box corners = root.inputs;
  std::minstd_rand random(corners.lower.size());
  for (auto [one, other] : std::views::zip(corners.lower, corners.upper)) {
    if (std::bernoulli_distribution()(random)) std::swap(one, other);
  }
  const auto first = network.evaluate(corners.lower);
  const auto second = network.evaluate(corners.upper);
  // The first layer's ranges are exact, so it only sets the scale.
  double before = 0;
  for (const FusedLayer& layer : problem.fused.layers | std::views::drop(1)) {
    if (layer.kind == LayerKind::product || layer.origin >= first.size() || first[layer.origin].size() != layer.size) {
      continue;
    }
    double proved = 0;
    double seen = 0;
    for (Neuron neuron = 0; neuron < layer.size; ++neuron) {
      const auto [lower, upper] = range_after_curve(layer, neuron, root.pre_activations);
      proved += upper - lower;
      seen += std::abs(first[layer.origin][neuron] - second[layer.origin][neuron]);
    }
    if (!(seen > 0)) continue;
    if (before > 0 && proved / seen / before > std::max(1.0, standing.growth)) {
      standing.growth = proved / seen / before;
      standing.loosest_layer = name_of(network, layer.origin);
    }
    before = proved / seen;
  }
}

}  // namespace nir::verifier
