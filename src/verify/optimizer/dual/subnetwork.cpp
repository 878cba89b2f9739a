#include "src/verify/optimizer/dual/subnetwork.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/products.hpp"

namespace nir::verifier::dual {
namespace {

constexpr Neuron dropped = UINT32_MAX;

class Extractor {
 public:
  Extractor(const FusedNetwork& network, const Domain& domain, std::size_t max_bytes, std::stop_token stop)
      : network_(network),
        domain_(domain),
        max_entries_(max_bytes / bytes_per_entry),
        stop_(std::move(stop)),
        need_(network.neuron_count),
        kept_(network.layers.size()),
        index_(network.neuron_count, dropped),
        reference_z_(network.neuron_count),
        reference_h_(network.neuron_count),
        result_{.network = &network,
                .layers = std::vector<Subnetwork::PackedLayer>(network.layers.size()),
                .box = domain.inputs,
                .ball = domain.ball} {}

  std::optional<Subnetwork> run(std::vector<Goal> goals) && {
    for (const Goal& goal : goals) mark(goal);
    for (const NeuronId id : domain_.splits) need_[id] = Need::split;
    for (std::size_t layer = network_.layers.size() - 1; layer > 0; --layer) mark_sources(layer);
    add_inputs();
    for (std::size_t layer = 1; layer < network_.layers.size(); ++layer) {
      if (!add_layer(layer)) return std::nullopt;
    }
    for (const Goal& goal : goals) result_.rows.push_back(rows_of(goal));
    result_.goals = std::move(goals);
    result_.tie_shared_factors();
    return std::move(result_);
  }

 private:
  /// Which of a neuron's numbers matter.
  enum class Need : std::uint8_t { none, h, z, split };

  void raise(std::size_t id, Need need) { need_[id] = std::max(need_[id], need); }

  void mark(const Goal& goal) {
    if (goal.target) raise(goal.target->id, Need::z);
    for (const Constraint* constraint : goal.constraints) {
      for (const Term& term : constraint->inputs) raise(term.index, Need::h);
      for (const Term& term : constraint->outputs) raise(network_.output().offset + term.index, Need::h);
    }
  }

  // A neuron that is flat over its range becomes a constant.
  bool must_keep(const FusedLayer& layer, Neuron neuron) {
    const std::size_t id = layer.offset + neuron;
    if (layer.kind == LayerKind::product) return need_[id] != Need::none || need_[id ^ 1U] != Need::none;
    if (need_[id] != Need::h) return need_[id] != Need::none;
    const Interval z = range_of(layer, neuron, domain_.pre_activations);
    if (layer.kind == LayerKind::relu) return z.upper > 0 || layer.slope_below_zero[neuron] != 0;
    const Interval values = layer.curve_of(neuron).range(z);
    reference_h_[id] = values.lower;
    return values.lower != values.upper;
  }

  void mark_sources(std::size_t layer) {
    const FusedLayer& at = network_.layers[layer];
    for (Neuron neuron = 0; neuron < at.size; ++neuron) {
      if (must_keep(at, neuron)) kept_[layer].push_back(neuron);
    }
    std::vector<Neuron> columns;
    for (const FusedTerm& term : at.terms) {
      if (kept_[layer].empty() || stop_.stop_requested()) return;
      reached_columns(term, kept_[layer], columns);
      for (const Neuron column : columns) raise(network_.layers[term.source].offset + column, Need::h);
    }
  }

  double unit_of(std::size_t layer, std::size_t neuron) const {
    return layer == 0 ? (domain_.inputs.upper[neuron] / 2) - (domain_.inputs.lower[neuron] / 2) : 1;
  }

  void add_inputs() {
    for (Neuron input = 0; input < network_.input_size(); ++input) {
      reference_h_[input] = std::midpoint(domain_.inputs.lower[input], domain_.inputs.upper[input]);
      if (need_[input] == Need::none || !(unit_of(0, input) > 0)) continue;
      index_[input] = static_cast<Neuron>(result_.size++);
      result_.inputs.push_back(input);
    }
    result_.layers.front().count = static_cast<Neuron>(result_.size);
  }

  /// Appends a neuron's entries in one term, and adds the term to its reference. Returns whether there are any.
  bool append_row(const FusedTerm& term, Neuron neuron, Rows& rows, double& reference) {
    const std::size_t offset = network_.layers[term.source].offset;
    const std::size_t before = rows.columns.size();
    double sum = 0;
    for_each_entry(term.map, neuron, [&](std::size_t column, double weight) {
      sum += weight * reference_h_[offset + column];
      if (index_[offset + column] == dropped) return;
      rows.columns.push_back(index_[offset + column]);
      rows.weights.push_back(static_cast<float>(weight * unit_of(term.source, column)));
    });
    reference += sum;
    result_.entries += rows.columns.size() - before;
    return rows.columns.size() > before;
  }

  /// Returns false if it is unstable and cannot be bounded.
  bool add_neuron(std::size_t layer, Neuron neuron) {
    const FusedLayer& at = network_.layers[layer];
    const std::size_t id = at.offset + neuron;
    const Neuron index = index_[id] = static_cast<Neuron>(result_.size++);
    const Interval z = range_of(at, neuron, domain_.pre_activations);
    const double negative_slope = at.slope_below_zero[neuron];
    if (at.kind == LayerKind::relu && need_[id] != Need::split &&
        (negative_slope == 1 || z.lower >= 0 || z.upper <= 0)) {
      const double slope = z.lower >= 0 ? 1 : negative_slope;
      if (slope != 1) result_.layers[layer].scaled.push_back({.index = index, .slope = static_cast<float>(slope)});
      reference_h_[id] = slope * reference_z_[id];
      return true;
    }
    if (!std::isfinite(static_cast<float>(z.upper - z.lower))) return false;
    reference_h_[id] = 0;
    result_.unstable.push_back({.index = index,
                                .reference = static_cast<float>(reference_z_[id]),
                                .negative_slope = static_cast<float>(negative_slope),
                                .lines = lines_over(at, neuron, z),
                                .id = static_cast<NeuronId>(id),
                                .layer = static_cast<std::uint32_t>(layer),
                                .range = z,
                                .was_split = need_[id] == Need::split});
    return true;
  }

  bool add_layer(std::size_t layer) {
    const FusedLayer& at = network_.layers[layer];
    if (at.kind == LayerKind::opaque && !kept_[layer].empty()) return false;
    Subnetwork::PackedLayer& packed = result_.layers[layer];
    packed.kind = at.kind;
    packed.first = static_cast<Neuron>(result_.size);
    packed.first_unstable = static_cast<UnstableId>(result_.unstable.size());
    std::vector<Rows> terms(at.terms.size(), {.first_row = packed.first});
    for (const Neuron neuron : kept_[layer]) {
      const std::size_t id = at.offset + neuron;
      double& reference = reference_z_[id] = at.bias[neuron];
      bool varies = at.kind == LayerKind::product;
      for (std::size_t i = 0; i < terms.size(); ++i) varies |= append_row(at.terms[i], neuron, terms[i], reference);
      if (!varies) {
        reference_h_[id] = at.curve_of(neuron).value(reference);
        continue;
      }
      for (Rows& rows : terms) rows.end_row();
      if (!add_neuron(layer, neuron) || result_.entries > max_entries_ || stop_.stop_requested()) return false;
    }
    packed.count = static_cast<Neuron>(result_.size - packed.first);
    packed.end_unstable = static_cast<UnstableId>(result_.unstable.size());
    for (std::size_t i = 0; i < terms.size() && !stop_.stop_requested(); ++i) {
      if (terms[i].columns.empty()) continue;
      Subnetwork::PackedLayer& source = result_.layers[at.terms[i].source];
      packed.forward.emplace_back(terms[i], !packed.forward.empty());
      source.backward.emplace_back(terms[i].transposed(source.first, source.count), !source.backward.empty());
    }
    return !stop_.stop_requested();
  }

  void add_term(Subnetwork::Row& row, std::size_t layer, std::size_t neuron, double coefficient) const {
    const Neuron index = index_[network_.layers[layer].offset + neuron];
    if (index == dropped) return;
    row.terms.push_back({.layer = static_cast<std::uint32_t>(layer),
                         .index = index,
                         .coefficient = static_cast<float>(coefficient * unit_of(layer, neuron))});
  }

  std::vector<Subnetwork::Row> rows_of(const Goal& goal) const {
    std::vector<Subnetwork::Row> rows;
    if (goal.target) {
      const auto [id, value] = *goal.target;
      const std::size_t layer = layer_at(network_, id);
      rows.push_back({.reference = static_cast<float>(value * reference_z_[id])});
      add_term(rows.back(), layer, id - network_.layers[layer].offset, value);
    }
    for (const Constraint* constraint : goal.constraints) {
      Subnetwork::Row& row = rows.emplace_back();
      double reference = -constraint->bound.rounded_up();
      const auto add_terms = [&](std::size_t layer, std::span<const Term> terms) {
        for (const Term& term : terms) {
          const double coefficient = term.coefficient.rounded_down();
          reference += coefficient * reference_h_[network_.layers[layer].offset + term.index];
          add_term(row, layer, term.index, coefficient);
        }
      };
      add_terms(0, constraint->inputs);
      add_terms(network_.layers.size() - 1, constraint->outputs);
      row.reference = static_cast<float>(reference);
    }
    return rows;
  }

  const FusedNetwork& network_;
  const Domain& domain_;
  std::size_t max_entries_;
  std::stop_token stop_;
  std::vector<Need> need_;
  std::vector<std::vector<Neuron>> kept_;
  std::vector<Neuron> index_;
  std::vector<double> reference_z_;
  std::vector<double> reference_h_;
  Subnetwork result_;
};

}  // namespace

std::optional<Subnetwork> extract(const FusedNetwork& network, const Domain& domain, std::vector<Goal> goals,
                                  std::size_t max_bytes, const std::stop_token& stop) {
  return Extractor(network, domain, max_bytes, stop).run(std::move(goals));
}

}  // namespace nir::verifier::dual
