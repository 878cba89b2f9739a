#include "src/verify/network/traversal.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace nir::verifier {
namespace {

bool is_finite(double value) { return std::isfinite(value); }
bool is_finite(const SparseMap::Entry& entry) { return std::isfinite(entry.weight); }

bool are_finite(const auto& values) {
  return std::ranges::all_of(values, [](const auto& value) { return is_finite(value); });
}

bool has_finite_weights(const auto& map) { return are_finite(map.weights); }
bool has_finite_weights(const SparseMap& map) { return are_finite(map.entries); }

bool has_finite_numbers(const Layer& layer) {
  if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) {
    return are_finite(activation->parameters);
  }
  const auto* affine = std::get_if<layer::Affine>(&layer.operation);
  return affine == nullptr || (are_finite(affine->bias) && std::ranges::all_of(affine->terms, [](const auto& term) {
                                 return std::visit([](const auto& map) { return has_finite_weights(map); }, term.map);
                               }));
}

std::size_t bytes_of(const auto& map) { return std::span(map.weights).size_bytes(); }
std::size_t bytes_of(const SparseMap& map) {
  return std::span(map.entries).size_bytes() + std::span(map.row_starts).size_bytes();
}

bool any_needed_layer(const Network& network, auto&& test) {
  const std::vector<LayerId> last = last_readers(network);
  return std::ranges::any_of(std::views::iota(0UZ, last.size()),
                             [&](LayerId id) { return last[id] != 0 && test(network[id]); });
}

}  // namespace

std::vector<LayerId> last_readers(const Network& network) {
  std::vector<LayerId> last(network.layers().size());
  last[network.output()] = last.size();
  for (LayerId id = network.output(); id > 0; --id) {
    if (last[id] == 0) continue;
    for (const LayerId source : sources_of(network[id])) last[source] = std::max(last[source], id);
  }
  return last;
}

std::size_t bytes_held_for(const Network& network) {
  std::size_t bytes = 0;
  for (const Layer& layer : network.layers()) {
    bytes += layer.size * sizeof(double);
    if (const auto* affine = std::get_if<layer::Affine>(&layer.operation)) {
      for (const auto& term : affine->terms) {
        bytes += std::visit([](const auto& map) { return bytes_of(map); }, term.map);
      }
    }
  }
  return 2 * bytes;
}

bool has_opaque_layer(const Network& network) {
  return any_needed_layer(network,
                          [](const Layer& layer) { return std::holds_alternative<layer::Opaque>(layer.operation); });
}

bool is_finite(const Network& network) {
  return !any_needed_layer(network, [](const Layer& layer) { return !has_finite_numbers(layer); });
}

}  // namespace nir::verifier
