#include "src/verify/network/fused/copies.hpp"

#include <variant>

#include "src/verify/network/entries.hpp"

namespace nir::verifier {

std::optional<NeuronId> original_of(const FusedNetwork& network, const FusedLayer& layer, Neuron neuron) {
  if (layer.relative_error != 0 || layer.rounds() || layer.noise_of(neuron) != 0 || layer.bias[neuron] != 0) {
    return std::nullopt;
  }
  std::optional<NeuronId> original;
  std::size_t entries = 0;
  for (const FusedTerm& term : layer.terms) {
    const auto* map = std::get_if<SparseMap>(&term.map);
    if (map == nullptr) return std::nullopt;
    for_each_entry(*map, neuron, [&](std::size_t column, double weight) {
      if (weight == 1) original = static_cast<NeuronId>(network.layers[term.source].offset + column);
      ++entries;
    });
  }
  return entries == 1 ? original : std::nullopt;
}

}  // namespace nir::verifier
