#include "src/verify/dual/subnetwork.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/products.hpp"

namespace nir::verifier::dual {
namespace {

constexpr Neuron dropped = std::numeric_limits<Neuron>::max();

class Extractor {
 public:
  Extractor(const FusedNetwork& network, const Domain& domain, std::size_t max_bytes, std::stop_token stop)
      : network_(network),
        domain_(domain),
        max_entries_(max_bytes / bytes_per_entry),
        stop_(std::move(stop)),
        need_(network.neuron_count),
        kept_(network.stages.size()),
        index_(network.neuron_count, dropped),
        reference_z_(network.neuron_count),
        reference_h_(network.neuron_count),
        result_{.network = &network,
                .levels = std::vector<Subnetwork::Level>(network.stages.size()),
                .box = domain.inputs} {}

  std::optional<Subnetwork> run(std::vector<Goal> goals) && {
    for (const Goal& goal : goals) mark(goal);
    for (const Place place : domain_.splits) need_[place] = Need::split;
    for (std::size_t stage = network_.stages.size() - 1; stage > 0; --stage) mark_sources(stage);
    add_inputs();
    for (std::size_t stage = 1; stage < network_.stages.size(); ++stage) {
      if (!add_level(stage)) return std::nullopt;
    }
    for (const Goal& goal : goals) result_.rows.push_back(rows_of(goal));
    result_.goals = std::move(goals);
    result_.tie_shared_factors();
    return std::move(result_);
  }

 private:
  /// Which of a neuron's numbers matter.
  enum class Need : std::uint8_t { none, h, z, split };

  void raise(std::size_t place, Need need) { need_[place] = std::max(need_[place], need); }

  void mark(const Goal& goal) {
    if (goal.target) raise(goal.target->place, Need::z);
    for (const Constraint* constraint : goal.constraints) {
      for (const Term& term : constraint->inputs) raise(term.index, Need::h);
      for (const Term& term : constraint->outputs) raise(network_.output().offset + term.index, Need::h);
    }
  }

  // A neuron that is flat over its range becomes a constant.
  bool must_keep(const Stage& stage, Neuron neuron) {
    const std::size_t place = stage.offset + neuron;
    if (stage.kind == StageKind::product) return need_[place] != Need::none || need_[place ^ 1U] != Need::none;
    if (need_[place] != Need::h) return need_[place] != Need::none;
    const Interval z = range_of(stage, neuron, domain_.neurons);
    if (stage.kind == StageKind::bend) return z.upper > 0 || stage.slope_below_zero[neuron] != 0;
    const Interval values = stage.curve_of(neuron).range(z);
    reference_h_[place] = values.lower;
    return values.lower != values.upper;
  }

  void mark_sources(std::size_t stage) {
    const Stage& at = network_.stages[stage];
    for (Neuron neuron = 0; neuron < at.size; ++neuron) {
      if (must_keep(at, neuron)) kept_[stage].push_back(neuron);
    }
    std::vector<Neuron> columns;
    for (const StageTerm& term : at.terms) {
      if (kept_[stage].empty() || stop_.stop_requested()) return;
      reached_columns(term, kept_[stage], columns);
      for (const Neuron column : columns) raise(network_.stages[term.source].offset + column, Need::h);
    }
  }

  double unit_of(std::size_t stage, std::size_t neuron) const {
    return stage == 0 ? (domain_.inputs.upper[neuron] / 2) - (domain_.inputs.lower[neuron] / 2) : 1;
  }

  void add_inputs() {
    for (Neuron input = 0; input < network_.input_size(); ++input) {
      reference_h_[input] = std::midpoint(domain_.inputs.lower[input], domain_.inputs.upper[input]);
      if (need_[input] == Need::none || !(unit_of(0, input) > 0)) continue;
      index_[input] = static_cast<Neuron>(result_.size++);
      result_.inputs.push_back(input);
    }
    result_.levels.front().count = static_cast<Neuron>(result_.size);
  }

  /// Appends a neuron's entries in one term, and adds the term to its reference. Returns whether there are any.
  bool append_row(const StageTerm& term, Neuron neuron, Rows& rows, double& reference) {
    const std::size_t offset = network_.stages[term.source].offset;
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

  /// Returns false if it is open and cannot be bounded.
  bool add_neuron(std::size_t stage, Neuron neuron) {
    const Stage& at = network_.stages[stage];
    const std::size_t place = at.offset + neuron;
    const Neuron index = index_[place] = static_cast<Neuron>(result_.size++);
    const Interval z = range_of(at, neuron, domain_.neurons);
    const double bend = at.slope_below_zero[neuron];
    if (at.kind == StageKind::bend && need_[place] != Need::split && (bend == 1 || z.lower >= 0 || z.upper <= 0)) {
      const double slope = z.lower >= 0 ? 1 : bend;
      if (slope != 1) result_.levels[stage].scaled.push_back({.index = index, .slope = static_cast<float>(slope)});
      reference_h_[place] = slope * reference_z_[place];
      return true;
    }
    if (!std::isfinite(static_cast<float>(z.upper - z.lower))) return false;
    reference_h_[place] = 0;
    result_.open.push_back({.index = index,
                            .reference = static_cast<float>(reference_z_[place]),
                            .bend = static_cast<float>(bend),
                            .lines = lines_over(at, neuron, z),
                            .place = static_cast<Place>(place),
                            .stage = static_cast<std::uint32_t>(stage),
                            .range = z,
                            .was_split = need_[place] == Need::split});
    return true;
  }

  bool add_level(std::size_t stage) {
    const Stage& at = network_.stages[stage];
    if (at.kind == StageKind::opaque && !kept_[stage].empty()) return false;
    Subnetwork::Level& level = result_.levels[stage];
    level.kind = at.kind;
    level.first = static_cast<Neuron>(result_.size);
    level.first_slot = static_cast<Slot>(result_.open.size());
    std::vector<Rows> terms(at.terms.size(), {.first_row = level.first});
    for (const Neuron neuron : kept_[stage]) {
      const std::size_t place = at.offset + neuron;
      double& reference = reference_z_[place] = at.bias[neuron];
      bool varies = at.kind == StageKind::product;
      for (std::size_t i = 0; i < terms.size(); ++i) varies |= append_row(at.terms[i], neuron, terms[i], reference);
      if (!varies) {
        reference_h_[place] = at.curve_of(neuron).value(reference);
        continue;
      }
      for (Rows& rows : terms) rows.end_row();
      if (!add_neuron(stage, neuron) || result_.entries > max_entries_ || stop_.stop_requested()) return false;
    }
    level.count = static_cast<Neuron>(result_.size - level.first);
    level.end_slot = static_cast<Slot>(result_.open.size());
    for (std::size_t i = 0; i < terms.size() && !stop_.stop_requested(); ++i) {
      if (terms[i].columns.empty()) continue;
      Subnetwork::Level& source = result_.levels[at.terms[i].source];
      level.forward.emplace_back(terms[i], !level.forward.empty());
      source.backward.emplace_back(terms[i].transposed(source.first, source.count), !source.backward.empty());
    }
    return !stop_.stop_requested();
  }

  void add_term(Subnetwork::Row& row, std::size_t stage, std::size_t neuron, double coefficient) const {
    const Neuron index = index_[network_.stages[stage].offset + neuron];
    if (index == dropped) return;
    row.terms.push_back({.stage = static_cast<std::uint32_t>(stage),
                         .index = index,
                         .coefficient = static_cast<float>(coefficient * unit_of(stage, neuron))});
  }

  std::vector<Subnetwork::Row> rows_of(const Goal& goal) const {
    std::vector<Subnetwork::Row> rows;
    if (goal.target) {
      const auto [place, value] = *goal.target;
      const std::size_t stage = stage_at(network_, place);
      rows.push_back({.reference = static_cast<float>(value * reference_z_[place])});
      add_term(rows.back(), stage, place - network_.stages[stage].offset, value);
    }
    for (const Constraint* constraint : goal.constraints) {
      Subnetwork::Row& row = rows.emplace_back();
      double reference = -constraint->bound.rounded_up();
      const auto add_terms = [&](std::size_t stage, std::span<const Term> terms) {
        for (const Term& term : terms) {
          const double coefficient = term.coefficient.rounded_down();
          reference += coefficient * reference_h_[network_.stages[stage].offset + term.index];
          add_term(row, stage, term.index, coefficient);
        }
      };
      add_terms(0, constraint->inputs);
      add_terms(network_.stages.size() - 1, constraint->outputs);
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

std::vector<Goal> goals_of(const Query& query, const Domain& domain) {
  std::vector<Goal> goals;
  for (const std::uint32_t index : domain.cases) {
    Goal& goal = goals.emplace_back();
    for (const std::uint32_t constraint : query.regions[domain.region].cases[index]) {
      goal.constraints.push_back(&query.constraints[constraint]);
    }
  }
  return goals;
}

std::optional<Subnetwork> extract(const FusedNetwork& network, const Domain& domain, std::vector<Goal> goals,
                                  std::size_t max_bytes, const std::stop_token& stop) {
  return Extractor(network, domain, max_bytes, stop).run(std::move(goals));
}

}  // namespace nir::verifier::dual
