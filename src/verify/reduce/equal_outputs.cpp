#include "src/verify/reduce/equal_outputs.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <nir/lower.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"

namespace nir::verifier {
namespace {

/// Value numbering, neuron by neuron.
class Numbering {
 public:
  explicit Numbering(const Network& network) {
    for (const Layer& layer : network.layers()) {
      std::vector<std::uint32_t> own(layer.size);
      for (std::size_t i = 0; i < layer.size; ++i) {
        own[i] = std::visit([&](const auto& operation) { return number_of(operation, i); }, layer.operation);
      }
      numbers.push_back(std::move(own));
    }
  }

  std::vector<std::vector<std::uint32_t>> numbers;  ///< By layer.

 private:
  using Key = std::vector<std::uint64_t>;
  enum Kind : std::uint8_t { sum, curve, product };

  static std::uint64_t bits(double value) { return std::bit_cast<std::uint64_t>(value + 0.0); }

  std::uint32_t intern(Key key) { return known_.try_emplace(std::move(key), next_++).first->second; }

  std::uint32_t number_of(const layer::Input& /*input*/, std::size_t /*i*/) { return next_++; }
  std::uint32_t number_of(const layer::Opaque& /*opaque*/, std::size_t /*i*/) { return next_++; }

  // Weights that are rounded alike may still stand for different numbers.
  std::uint32_t number_of(const layer::Affine& affine, std::size_t i) {
    if (affine.relative_error != 0 || !affine.divisors.empty() || !affine.is_certain()) return next_++;
    std::vector<std::pair<std::uint32_t, double>> terms;
    for (const auto& [source, map] : affine.terms) {
      for_each_entry(map, i, [&](std::size_t column, double weight) {
        if (weight != 0) terms.emplace_back(numbers[source][column], weight);
      });
    }
    const double bias = affine.bias.empty() ? 0 : affine.bias[i];
    if (terms.size() == 1 && terms.front().second == 1 && bias == 0) return terms.front().first;
    std::ranges::sort(terms, {}, [](const auto& term) { return std::pair(term.first, bits(term.second)); });
    Key key{sum, bits(bias)};
    for (const auto& [number, weight] : terms) key.insert(key.end(), {number, bits(weight)});
    return intern(std::move(key));
  }

  std::uint32_t number_of(const layer::Activation& activation, std::size_t i) {
    const CurveRule& rule = rule_of(activation.curve);
    Key key{curve, std::bit_cast<std::uintptr_t>(&rule), numbers[activation.source][i]};
    for (const double parameter :
         std::span(activation.parameters).subspan(i * rule.parameter_count, rule.parameter_count)) {
      key.push_back(bits(parameter));
    }
    return intern(std::move(key));
  }

  std::uint32_t number_of(const layer::Product& products, std::size_t i) {
    const auto [first, second] = products.factors[i];
    const auto [low, high] = std::minmax(numbers[first.layer][first.index], numbers[second.layer][second.index]);
    return intern({product, low, high});
  }

  boost::unordered_flat_map<Key, std::uint32_t, boost::hash<Key>> known_;
  std::uint32_t next_ = 0;
};

}  // namespace

// The builder merges equal nodes, and the numbering also sees through tensors that hold both copies.
std::vector<std::uint32_t> equal_outputs(const Graph& graph, std::span<const IndexPair> equal_inputs) {
  RestatedGraph tied = restate_graph(graph, equal_inputs, {}, ProofBy::bounds);
  const bool has_merged = std::ranges::adjacent_find(tied.output_of, std::greater_equal()) != tied.output_of.end();
  if (has_merged) return std::move(tied.output_of);
  const Network network = lower(tied.graph);
  return Numbering(network).numbers[network.output()];
}

}  // namespace nir::verifier
