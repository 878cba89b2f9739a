#include "src/verify/bounds/propagator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "src/verify/bounds/constraints.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

/// The cuts that tighten pre-activation bounds, each at a cost that grows with the square of the number of inputs.
std::span<const LinearBound> latest_cuts(const Domain& domain) {
  const std::size_t inputs = domain.inputs.lower.size();
  const std::size_t affordable = std::clamp<std::size_t>(tuning::crown::cut_work_per_neuron / ((inputs * inputs) + 1),
                                                         1, tuning::crown::most_cuts_used);
  return domain.cuts.view().last(std::min(domain.cuts.view().size(), affordable));
}

bool clip_all(Box& box, std::span<const LinearBound> linear_bounds) {
  return std::ranges::all_of(linear_bounds, [&](const LinearBound& linear_bound) { return clip(box, linear_bound); });
}

/// Calls `action(first, count)` for consecutive runs that cover `total`.
void in_runs_of(std::size_t longest, std::size_t total, auto&& action) {
  for (std::size_t first = 0; first < total; first += longest) action(first, std::min(longest, total - first));
}

}  // namespace

void drop_cases_by_ranges(const FusedNetwork& network, const Query& query, Domain& domain) {
  if (network.only_relus) return;
  const Box outputs = ranges_after_curve(network.output(), domain.pre_activations);
  std::erase_if(domain.cases, [&](std::uint32_t index) {
    return rules_out(query, query.regions[domain.region].cases[index], BoxView::of(domain.inputs),
                     BoxView::of(outputs));
  });
}

Propagator::Propagator(const FusedNetwork& network, const Query& query, std::stop_token stop)
    : query_(&query),
      stop_(std::move(stop)),
      relaxation_(network),
      crown_(relaxation_, stop_),
      relevance_(network, query) {}

const Propagator::OpenCase& Propagator::open_case(std::uint32_t index) const {
  return *std::ranges::lower_bound(open_, index, {}, &OpenCase::index);
}

void Propagator::tighten_unstable(std::size_t layer, Domain& domain, PassObserver& observer, std::size_t threads) {
  const FusedNetwork& network = relaxation_.network();
  // Next to the input IBP is exact, and a pass adds only what cuts say.
  if (layer == 1 && network.layers[1].terms.size() == 1 && !domain.ball &&
      network.input_size() > tuning::crown::most_inputs_for_first_layer_pass) {
    return;
  }
  const auto tell = [&observer, layer](const Crown& pass, std::span<const Neuron> neurons) {
    observer.tightened(pass, layer, neurons);
  };
  const auto tighten = [&](std::span<const Neuron> neurons) {
    return crown_.tighten(
        {.layer = layer, .neurons = neurons, .cuts = latest_cuts(domain), .threads = threads, .observer = tell},
        domain.pre_activations);
  };
  const std::span<const Neuron> unstable = relaxation_.find_unstable(layer, domain.pre_activations);
  if (tighten(relevance_.needed(layer, unstable))) {
    tighten(relevance_.overgrown(layer, unstable, domain.pre_activations));
  }
}

void Propagator::find_linear_bounds(const Domain& domain, PassObserver& observer) {
  open_.clear();
  constraints_.clear();
  bound_of_constraint_.clear();
  std::size_t bound_count = 0;
  for (const std::uint32_t index : domain.cases) {
    const Case& conjunction = query_->regions[domain.region].cases[index];
    open_.push_back({.index = index, .first_bound = bound_count, .constraint_count = conjunction.size()});
    for (std::size_t i = 0; i < conjunction.size(); ++i) {
      constraints_.push_back(&query_->constraints[conjunction[i]]);
      bound_of_constraint_.push_back(bound_count + i);
    }
    bound_count += open_.back().bound_count();
  }
  while (linear_bounds_.size() < bound_count) {
    linear_bounds_.push_back({.weights = std::vector<double>(domain.inputs.lower.size())});
  }

  in_runs_of(Crown::max_constraints, constraints_.size(), [&](std::size_t first, std::size_t count) {
    const auto ids = std::span(bound_of_constraint_).subspan(first, count);
    std::array<LinearBound*, Crown::max_constraints> linear_bounds{};
    for (std::size_t lane = 0; lane < count; ++lane) {
      linear_bounds[lane] = &linear_bounds_[ids[lane]];
      linear_bounds[lane]->offset = -infinity;
    }
    if (stop_.stop_requested()) return;
    crown_.pass().imply(std::span(constraints_).subspan(first, count), linear_bounds);
    observer.implied(crown_.pass(), ids);
  });
}

bool Propagator::survives_combination(const OpenCase& open, Box& box, StepLog* log) {
  const auto own = std::span(linear_bounds_).subspan(open.first_bound, open.constraint_count);
  if (!clip_all(box, own)) return false;
  if (own.size() < 2) return true;
  LinearBound& combination = linear_bounds_[open.first_bound + own.size()];
  const std::span<const double> weights = combiner_.weights_for(own, box);
  combine(own, weights, box, combination);
  if (log) log->combined(open.index, weights);
  return clip(box, combination);
}

double Propagator::least_value(const OpenCase& open, const Domain& domain, const Box& box) const {
  double least = -infinity;
  if (domain.ball) in_ball_.set(*domain.ball, box);
  for (const LinearBound& linear_bound : linear_bounds(open)) {
    least = std::max(least, linear_bound.minimum(box));
    if (domain.ball) least = std::max(least, in_ball_.minimum(linear_bound.weights, linear_bound.offset));
  }
  return least;
}

// One case's linear bounds say nothing about another's counterexamples, so each clips a copy of the box.
void Propagator::keep_survivors(Domain& domain, auto&& survives) {
  std::size_t kept = 0;
  for (const std::uint32_t index : domain.cases) {
    case_box_ = domain.inputs;
    if (!survives(open_case(index), case_box_) ||
        (domain.ball && least_value(open_case(index), domain, case_box_) > 0)) {
      continue;
    }
    if (kept == 0) {
      std::swap(hull_, case_box_);
    } else {
      widen(hull_, case_box_);
    }
    domain.cases[kept++] = index;
  }
  domain.cases.resize(kept);
  if (!domain.proved()) std::swap(domain.inputs, hull_);
}

void Propagator::propagate(Domain& domain, PassObserver& observer, std::size_t threads, StepLog* log,
                           const KnownBounds* known) {
  Box& z = domain.pre_activations;
  const bool is_first = z.lower.empty();
  relaxation_.set_ball(domain.ball.get());
  if (is_first && known != nullptr) z = known->z;
  const auto tighten = [&](std::size_t layer) {
    const std::size_t first = relaxation_.network().layers[layer].offset;
    if (is_first && known != nullptr && known->are_by_crown && std::isfinite(known->z.lower[first])) return;
    tighten_unstable(layer, domain, observer, threads);
    if (log) log->bounded(layer, latest_cuts(domain).size(), z);
  };
  // A neuron that was stable in a larger box still is, so only the others are bounded again.
  if (!relaxation_.sweep(domain.inputs, z, {.only_unstable = !is_first, .log = log}, tighten)) {
    domain.cases.clear();
    return;
  }
  if (!log && std::isfinite(relaxation_.underflow())) drop_cases_by_ranges(relaxation_.network(), *query_, domain);
  find_linear_bounds(domain, observer);
  if (log) log->implied();
  keep_survivors(domain, [&](const OpenCase& open, Box& box) { return survives_combination(open, box, log); });
  if (log) log->clipped();
  std::erase_if(open_, [&](const OpenCase& open) { return !std::ranges::binary_search(domain.cases, open.index); });
}

// Cuts that still matter are never dropped: outside them the neurons' ranges, and so all later linear bounds, are
// arbitrary, and only the cuts can close that part of the box.
void Propagator::update_cuts(Domain& domain, StepLog* log) {
  std::size_t position = 0;
  cut_positions_.clear();
  const auto take = [&](const LinearBound& cut) {
    const bool wanted = cut_positions_.size() < tuning::crown::most_cuts && cut.excludes_part_of(domain.inputs);
    if (wanted) cut_positions_.push_back(position);
    ++position;
    return wanted;
  };
  domain.cuts.keep_if(take);
  if (clip_all(domain.inputs, domain.cuts.view())) {
    for (const LinearBound& linear_bound : linear_bounds(open_case(domain.cases.front()))) {
      if (take(linear_bound)) domain.cuts.add(linear_bound);
    }
  } else {
    domain.cases.clear();
  }
  if (log) log->cut(cut_positions_);
}

void Propagator::clip_part(Domain& part, StepLog* log) {
  keep_survivors(part, [&](const OpenCase& open, Box& box) { return clip_all(box, linear_bounds(open)); });
  if (log) log->clipped();
  if (part.cases.size() == 1 && part.inputs.lower.size() <= tuning::crown::most_inputs_for_cuts) update_cuts(part, log);
}

}  // namespace nir::verifier
