#include "src/verify/reduce/twins.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>
#include <ranges>
#include <utility>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/map_algebra.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t no_twin = SIZE_MAX;

/// Null unless its weights are exactly those that the model means.
const layer::Affine* exact_affine(const Layer& layer) {
  const auto* affine = std::get_if<layer::Affine>(&layer.operation);
  return affine != nullptr && affine->is_certain() && affine->relative_error == 0 ? affine : nullptr;
}

bool is_plain_relu(const Layer& layer) {
  const auto* activation = std::get_if<layer::Activation>(&layer.operation);
  return activation != nullptr && activation->curve == Curve::relu;
}

double bias_of(const layer::Affine& affine, std::size_t row) { return affine.bias.empty() ? 0 : affine.bias[row]; }

struct Summand {
  LayerId layer = 0;
  std::size_t index = 0;
  double weight = 0;

  bool operator==(const Summand&) const = default;
};

std::vector<Summand> summands_of(const layer::Affine& affine, std::size_t row, double sign = 1) {
  std::vector<Summand> summands;
  for (const layer::Affine::Term& term : affine.terms) {
    for_each_entry(term.map, row, [&](std::size_t column, double weight) {
      if (weight != 0) summands.push_back({.layer = term.source, .index = column, .weight = sign * weight});
    });
  }
  return summands;
}

/// Whether element `a` of a layer is `sign` times element `b`, by their rows and by those that they only shift or
/// scale.
bool are_proportional(const Network& network, LayerId id, std::size_t a, std::size_t b, double sign) {
  while (const layer::Affine* affine = exact_affine(network[id])) {
    if (bias_of(*affine, a) != sign * bias_of(*affine, b)) return false;
    const std::vector<Summand> first = summands_of(*affine, a);
    const std::vector<Summand> second = summands_of(*affine, b, sign);
    if (first == second) return true;
    if (first.size() != 1 || second.size() != 1 || first[0].layer != second[0].layer ||
        std::abs(first[0].weight) != std::abs(second[0].weight)) {
      return false;
    }
    id = first[0].layer;
    a = first[0].index;
    b = second[0].index;
    sign = second[0].weight / first[0].weight;
  }
  return false;
}

struct Twins {
  std::size_t kept = 0;
  std::size_t dropped = 0;
  double sign = 1;   ///< Of the one's argument over the other's.
  double ratio = 0;  ///< Of the weight on the dropped one over that on the kept one. NaN unless it is always 1 or -1.
};

/// `values` are the arguments at some point, where those of twins have the same magnitude to the last bit.
std::vector<Twins> find_twins(const Network& network, LayerId arguments, std::span<const double> values) {
  std::vector<std::pair<double, std::size_t>> sorted;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnormal(values[i])) sorted.emplace_back(std::abs(values[i]), i);
  }
  std::ranges::sort(sorted);
  std::vector<Twins> found;
  for (std::size_t at = 0; at + 1 < sorted.size(); ++at) {
    if (sorted[at].first != sorted[at + 1].first) continue;
    const Twins twins{.kept = sorted[at].second,
                      .dropped = sorted[at + 1].second,
                      .sign = values[sorted[at].second] / values[sorted[at + 1].second]};
    if (!are_proportional(network, arguments, twins.kept, twins.dropped, twins.sign)) continue;
    found.push_back(twins);
    ++at;
  }
  return found;
}

class Merger {
 public:
  explicit Merger(const Network& network) : network_(network), readers_(network.layers().size()) {
    for (LayerId id = 1; id < readers_.size(); ++id) {
      for (const LayerId source : sources_of(network[id])) readers_[source].push_back(id);
    }
  }

  void merge(LayerId id, std::span<const std::vector<double>> values) {
    const auto is_exact = [&](LayerId reader) { return exact_affine(network_[reader]) != nullptr; };
    if (id == network_.output() || !std::ranges::all_of(readers_[id], is_exact)) return;
    const LayerId arguments = std::get<layer::Activation>(network_[id].operation).source;
    std::vector<Twins> pairs = find_twins(network_, arguments, values[arguments]);
    if (pairs.empty()) return;
    find_ratios(id, pairs);
    std::erase_if(pairs, [](const Twins& twins) { return std::abs(twins.ratio) != 1; });
    if (pairs.empty()) return;
    std::vector slopes(network_[id].size, 0.0);
    std::vector scales(slopes.size(), 1.0);
    for (const auto& [kept, dropped, sign, ratio] : pairs) {
      slopes[kept] = sign < 0 ? -ratio : 0;
      scales[kept] = sign < 0 ? 1 : 1 + ratio;
      slopes[dropped] = 1;
      scales[dropped] = 0;
    }
    const SharedMap scaling = share(SparseMap::diagonal(scales));
    bool can_scale = true;
    for_each_reading(id, [&](LayerId, const layer::Affine::Term& term) {
      can_scale = can_scale && worth_composing(term.map, *scaling) && !has_repeated_columns(term.map);
    });
    if (!can_scale) return;
    const bool is_linear = is_redundant(id, slopes);
    changes_.emplace(id, Change{.scaling = scaling, .slopes = is_linear ? std::vector<double>() : std::move(slopes)});
  }

  std::optional<Network> result() const {
    if (changes_.empty()) return {};
    Network merged(network_.input_size());
    for (LayerId id = 1; id < readers_.size(); ++id) {
      std::visit([&](const auto& operation) { add(merged, id, operation); }, network_[id].operation);
      merged.set_origin(id, network_[id].origin);
    }
    merged.set_output(network_.output(), {std::from_range, network_.output_values()});
    return merged;
  }

 private:
  struct Change {
    SharedMap scaling;           ///< Of the readers' columns.
    std::vector<double> slopes;  ///< Empty if the activation goes.
  };

  /// Composing would add them up, and round.
  static bool has_repeated_columns(const LinearMap& map) {
    const auto* sparse = std::get_if<SparseMap>(&map);
    return sparse != nullptr &&
           sparse_product(map, SparseMap::identity(sparse->columns)).entries.size() != sparse->entries.size();
  }

  void for_each_reading(LayerId id, auto&& visit) const {
    for (const LayerId reader : readers_[id]) {
      for (const layer::Affine::Term& term : exact_affine(network_[reader])->terms) {
        if (term.source == id) visit(reader, term);
      }
    }
  }

  void find_ratios(LayerId id, std::span<Twins> pairs) const {
    std::vector pair_of(network_[id].size, no_twin);
    for (std::size_t i = 0; i < pairs.size(); ++i) pair_of[pairs[i].kept] = pair_of[pairs[i].dropped] = i;
    std::vector<double> weights(pair_of.size());
    for_each_reading(id, [&](LayerId reader, const layer::Affine::Term& term) {
      for (std::size_t row = 0; row < network_[reader].size; ++row) {
        for_each_entry(term.map, row, [&](std::size_t column, double weight) { weights[column] = weight; });
        for_each_entry(term.map, row, [&](std::size_t column, double weight) {
          if (weight != 0 && pair_of[column] != no_twin) note_ratio(pairs[pair_of[column]], weights);
        });
        for_each_entry(term.map, row, [&](std::size_t column, double) { weights[column] = 0; });
      }
    });
  }

  static void note_ratio(Twins& twins, std::span<const double> weights) {
    const double ratio = weights[twins.dropped] / weights[twins.kept];
    const bool fits =
        std::abs(weights[twins.dropped]) == std::abs(weights[twins.kept]) && (twins.ratio == 0 || twins.ratio == ratio);
    twins.ratio = fits ? ratio : std::numeric_limits<double>::quiet_NaN();
  }

  /// Whether each ReLU that is left only passes through a positive weight to another: `relu(k relu(z)) = relu(k z)`.
  bool is_redundant(LayerId id, std::span<const double> slopes) const {
    if (std::ranges::contains(slopes, -1)) return false;
    bool redundant = true;
    for_each_reading(id, [&](LayerId reader, const layer::Affine::Term& term) {
      for (std::size_t row = 0; row < network_[reader].size && redundant; ++row) {
        bool reads_relu = false;
        for_each_entry(term.map, row, [&](std::size_t column, double weight) {
          reads_relu = reads_relu || (weight != 0 && slopes[column] != 1);
        });
        redundant = !reads_relu || passes_to_relu(reader, row);
      }
    });
    return redundant;
  }

  // Layers are merged from the last to the first, so that a ReLU which is relied on here has not been changed.
  bool passes_to_relu(LayerId id, std::size_t row) const {
    const layer::Affine& affine = *exact_affine(network_[id]);
    const std::vector<Summand> summands = summands_of(affine, row);
    if (summands.size() != 1 || summands[0].weight < 0 || bias_of(affine, row) != 0 || id == network_.output()) {
      return false;
    }
    return std::ranges::all_of(readers_[id], [&](LayerId reader) {
      const layer::Affine* shift = exact_affine(network_[reader]);
      if (shift == nullptr) return is_plain_relu(network_[reader]) && !changes_.contains(reader);
      return shift->terms.size() == 1 && is_identity(shift->terms[0].map) && passes_to_relu(reader, row);
    });
  }

  static void add(Network& /*merged*/, LayerId /*id*/, const layer::Input& /*input*/) {}
  static void add(Network& merged, LayerId /*id*/, const layer::Product& product) { merged.add(product); }
  void add(Network& merged, LayerId id, const layer::Opaque& opaque) const { merged.add(network_[id].size, opaque); }

  void add(Network& merged, LayerId id, layer::Affine affine) const {
    for (layer::Affine::Term& term : affine.terms) {
      const auto change = changes_.find(term.source);
      if (change != changes_.end()) term.map = *compose(share(std::move(term.map)), change->second.scaling);
    }
    merged.add(network_[id].size, std::move(affine));
  }

  void add(Network& merged, LayerId id, const layer::Activation& activation) const {
    const auto change = changes_.find(id);
    if (change == changes_.end()) {
      merged.add(activation);
    } else if (change->second.slopes.empty()) {
      merged.add(network_[id].size,
                 layer::Affine{.terms = {{activation.source, SparseMap::identity(network_[id].size)}}});
    } else {
      merged.add(layer::Activation{
          .source = activation.source, .curve = Curve::leaky_relu, .parameters = change->second.slopes});
    }
  }

  const Network& network_;
  std::vector<std::vector<LayerId>> readers_;
  std::map<LayerId, Change> changes_;
};

}  // namespace

std::optional<Network> with_twins_merged(const Network& network) {
  const auto is_opaque = [](const Layer& layer) { return std::holds_alternative<layer::Opaque>(layer.operation); };
  if (network.arithmetic() != Arithmetic::real || std::ranges::any_of(network.layers(), is_opaque)) return {};
  std::minstd_rand random;  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed): the checker must find the same
  std::vector<double> point(network.input_size());
  for (double& input : point) input = static_cast<double>(random()) / std::minstd_rand::modulus;
  const std::vector<std::vector<double>> values = network.evaluate(point);
  Merger merger(network);
  for (LayerId id = network.output(); id > 0; --id) {
    if (is_plain_relu(network[id])) merger.merge(id, values);
  }
  return merger.result();
}

}  // namespace nir::verifier
