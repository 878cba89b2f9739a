#include "src/verify/network/fused/copies.hpp"

#include <variant>

#include "src/verify/network/entries.hpp"

namespace nir::verifier {

std::optional<Place> original_of(const FusedNetwork& network, const Stage& stage, Neuron neuron) {
  if (stage.relative_error != 0 || stage.rounds() || stage.noise_of(neuron) != 0 || stage.bias[neuron] != 0) {
    return std::nullopt;
  }
  std::optional<Place> original;
  std::size_t entries = 0;
  for (const StageTerm& term : stage.terms) {
    const auto* map = std::get_if<SparseMap>(&term.map);
    if (map == nullptr) return std::nullopt;
    for_each_entry(*map, neuron, [&](std::size_t column, double weight) {
      if (weight == 1) original = static_cast<Place>(network.stages[term.source].offset + column);
      ++entries;
    });
  }
  return entries == 1 ? original : std::nullopt;
}

}  // namespace nir::verifier
