#include "src/verify/optimizer/lp/relaxed_program.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {

RelaxedProgram::RelaxedProgram(const Problem& problem, std::stop_token stop)
    : problem_(problem), stop_(std::move(stop)), variables_(problem.fused.neuron_count) {}

// Forms only ever widen, so that the program soon fits every domain. Returns whether one did.
bool RelaxedProgram::widen_forms(const Domain& domain) {
  bool widened = false;
  const auto require = [&](std::size_t id, Form needed) {
    Form& form = variables_[id].form;
    if (form == needed || form == Form::unstable) return;
    form = form == Form::absent ? needed : Form::unstable;
    widened = true;
  };
  for (const FusedLayer& layer : problem_.fused.layers | std::views::drop(1)) {
    for (Neuron neuron = 0; neuron < layer.size; ++neuron) {
      const std::size_t id = layer.offset + neuron;
      const double negative_slope = layer.slope_below_zero[neuron];
      if (negative_slope == 1 || domain.pre_activations.lower[id] >= 0) {
        require(id, Form::above);
      } else if (domain.pre_activations.upper[id] > 0) {
        require(id, Form::unstable);
      } else if (negative_slope != 0 || variables_[id].form != Form::absent) {
        require(id, Form::below);
      }
    }
  }
  for (const NeuronId id : domain.splits) require(id, Form::unstable);
  return widened;
}

void RelaxedProgram::add_h(SparseMap& matrix, std::size_t layer, std::size_t neuron, double weight) const {
  const auto add = [&](std::size_t column, double entry) {
    if (entry != 0) matrix.entries.push_back({.column = column, .weight = entry});
  };
  if (layer == 0) {
    add(neuron, weight);
    return;
  }
  const FusedLayer& at = problem_.fused.layers[layer];
  const Variable& variable = variables_[at.offset + neuron];
  const double negative_slope = at.slope_below_zero[neuron];
  if (variable.form != Form::absent) {
    add(variable.column, variable.form == Form::below ? weight * negative_slope : weight);
  }
  if (variable.form == Form::unstable) add(variable.column + 1, weight * negative_slope);
}

// The solver takes each column of a row only once.
void RelaxedProgram::end_row(SparseMap& matrix, double lower, double upper) {
  const auto row = std::span(matrix.entries).subspan(matrix.row_starts.back());
  std::ranges::sort(row, {}, &SparseMap::Entry::column);
  std::size_t kept = 0;
  for (const SparseMap::Entry entry : row) {
    if (kept > 0 && row[kept - 1].column == entry.column) {
      row[kept - 1].weight += entry.weight;
    } else {
      row[kept++] = entry;
    }
  }
  matrix.entries.resize(matrix.row_starts.back() + kept);
  matrix.end_row();
  rows_.lower.push_back(lower);
  rows_.upper.push_back(upper);
}

void RelaxedProgram::add_rows(SparseMap& matrix, const FusedLayer& layer, Neuron neuron) {
  Variable& variable = variables_[layer.offset + neuron];
  variable.row = rows_.lower.size();
  variable.column = matrix.columns++;
  for (const auto& term : layer.terms) {
    for_each_entry(term.map, neuron,
                   [&](std::size_t column, double weight) { add_h(matrix, term.source, column, -weight); });
  }
  matrix.entries.push_back({.column = variable.column, .weight = 1});
  if (variable.form == Form::unstable) matrix.entries.push_back({.column = matrix.columns++, .weight = 1});
  end_row(matrix, layer.bias[neuron] - layer.noise_of(neuron), layer.bias[neuron] + layer.noise_of(neuron));
  if (variable.form != Form::unstable) return;
  matrix.entries.push_back({.column = variable.column, .weight = 1 - variable.chord});
  matrix.entries.push_back({.column = variable.column + 1, .weight = -variable.chord});
  end_row(matrix, -infinity, infinity);
}

bool RelaxedProgram::build(std::size_t most_weights) {
  const FusedNetwork& network = problem_.fused;
  solver_.reset();
  present_.clear();
  rows_ = {};
  SparseMap matrix{.columns = network.input_size()};
  for (const FusedLayer& layer : network.layers | std::views::drop(1)) {
    for (Neuron neuron = 0; neuron < layer.size; ++neuron) {
      if (variables_[layer.offset + neuron].form == Form::absent) continue;
      present_.push_back(static_cast<NeuronId>(layer.offset + neuron));
      add_rows(matrix, layer, neuron);
      if (matrix.entries.size() > most_weights) return false;
    }
  }
  const std::size_t violation = matrix.columns++;
  for (const std::uint32_t index : *case_) {
    const Constraint& constraint = problem_.query.constraints[index];
    for (const Term& term : constraint.inputs) add_h(matrix, 0, term.index, term.coefficient.rounded_down());
    for (const Term& term : constraint.outputs) {
      add_h(matrix, network.layers.size() - 1, term.index, term.coefficient.rounded_down());
    }
    matrix.entries.push_back({.column = violation, .weight = -1});
    end_row(matrix, -infinity, constraint.bound.rounded_up());
    if (matrix.entries.size() > most_weights) return false;
  }
  for (auto* values : {&columns_.lower, &columns_.upper, &costs_}) values->assign(matrix.columns, 0);
  solver_.emplace(matrix, stop_);
  return true;
}

bool RelaxedProgram::pose(const Domain& domain, std::uint32_t case_index, std::size_t most_weights) {
  const Case* conjunction = &problem_.query.regions[domain.region].cases[case_index];
  if (std::exchange(case_, conjunction) != conjunction) {
    solver_.reset();
    std::ranges::fill(variables_, Variable{});
  }
  if ((widen_forms(domain) || !solver_) && !build(most_weights)) return false;
  set_ranges(domain);
  return true;
}

void RelaxedProgram::set_range(Variable& variable, double lower, double upper) {
  const bool unstable = variable.form == Form::unstable;
  columns_.lower[variable.column] = unstable ? std::max(lower, 0.0) : lower;
  columns_.upper[variable.column] = unstable ? std::max(upper, 0.0) : upper;
  if (!unstable) return;
  columns_.lower[variable.column + 1] = std::min(lower, 0.0);
  columns_.upper[variable.column + 1] = std::min(upper, 0.0);
  const bool has_chord = lower < 0 && upper > 0 && std::isfinite(upper - lower);
  if (has_chord && variable.chord != upper / (upper - lower)) {
    variable.chord = upper / (upper - lower);
    solver_->set_weight(variable.row + 1, variable.column, 1 - variable.chord);
    solver_->set_weight(variable.row + 1, variable.column + 1, -variable.chord);
  }
  rows_.upper[variable.row + 1] = has_chord ? -lower * variable.chord : infinity;
}

void RelaxedProgram::set_ranges(const Domain& domain) {
  std::ranges::copy(domain.inputs.lower, columns_.lower.begin());
  std::ranges::copy(domain.inputs.upper, columns_.upper.begin());
  for (const NeuronId id : present_) {
    set_range(variables_[id], domain.pre_activations.lower[id], domain.pre_activations.upper[id]);
  }
}

SimplexSolver::Outcome RelaxedProgram::minimise(std::optional<Certificate::Coefficient> objective,
                                                Certificate& certificate) {
  std::ranges::fill(costs_, 0);
  if (objective) {
    const Variable& variable = variables_[objective->id];
    costs_[variable.column] = objective->value;
    if (variable.form == Form::unstable) costs_[variable.column + 1] = objective->value;
  }
  const bool may_violate = !objective && !case_->empty();
  costs_.back() = may_violate ? 1 : 0;
  columns_.lower.back() = may_violate ? -infinity : 0;
  columns_.upper.back() = may_violate ? infinity : 0;

  certificate.clear();
  const SimplexSolver::Outcome outcome = solver_->minimise(costs_, columns_, rows_);
  if (outcome == SimplexSolver::Outcome::failed) return outcome;
  if (outcome == SimplexSolver::Outcome::infeasible) objective.reset();
  const std::span<const double> duals = solver_->duals();
  for (const NeuronId id : present_) {
    const double in_objective = objective && objective->id == id ? objective->value : 0;
    certificate.multipliers.push_back({.id = id, .value = duals[variables_[id].row] - in_objective});
  }
  for (const auto [index, dual] : std::views::zip(*case_, duals.last(case_->size()))) {
    certificate.constraints.push_back({.constraint = &problem_.query.constraints[index], .weight = -dual});
  }
  return outcome;
}

}  // namespace nir::verifier
